#!/bin/sh
# Checks that two sets of headers declare the same constants, macros, types and prototypes.
# Usage: headers.sh C++-COMPILER OUR-INCLUDE-DIR ONEDNN-INCLUDE-DIR
set -eu
compiler=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cat >"$work/api.h" <<'END'
#define CL_TARGET_OPENCL_VERSION 120
#define DNNL_EXPERIMENTAL_PROFILING
#define DNNL_EXPERIMENTAL_UKERNEL
#include <dnnl.h>
#include <dnnl_debug.h>
#include <dnnl_ocl.h>
#include <dnnl_threadpool.h>
#include <oneapi/dnnl/dnnl_graph_ocl.h>
#include <oneapi/dnnl/dnnl_ukernel.h>
END

# These describe a build, not the API.
build_macros='DNNL_(H|.*_H|API|DEPRECATED|HELPER_.*|GPU_RUNTIME|GPU_VENDOR|VERSION_PATCH|EXPERIMENTAL_(PROFILING|UKERNEL))'

# Prints each name that the headers under $1 declare, with its mangled type and its value.
describe() {
    "$compiler" -I"$1" -E -P -x c++ "$work/api.h" >"$work/declarations"
    {
        cat <<'END'
#include "api.h"
#include <cstdio>
#include <typeinfo>
#define TYPE(x) std::printf(#x " %s %zu\n", typeid(x).name(), sizeof(x));
#define VALUE(x) std::printf(#x " %s %lld\n", typeid(x).name(), (long long)(x));
#define FUNCTION(x) std::printf(#x " %s\n", typeid(x).name());
#define FIELD(type, x) VALUE(offsetof(type, x)) TYPE(decltype(type::x))
int main() {
    FIELD(dnnl_exec_arg_t, arg) FIELD(dnnl_exec_arg_t, memory)
    FIELD(dnnl_version_t, major) FIELD(dnnl_version_t, minor) FIELD(dnnl_version_t, patch)
    FIELD(dnnl_version_t, hash) FIELD(dnnl_version_t, cpu_runtime) FIELD(dnnl_version_t, gpu_runtime)
    FIELD(dnnl_graph_logical_tensor_t, id) FIELD(dnnl_graph_logical_tensor_t, ndims)
    FIELD(dnnl_graph_logical_tensor_t, dims) FIELD(dnnl_graph_logical_tensor_t, data_type)
    FIELD(dnnl_graph_logical_tensor_t, property) FIELD(dnnl_graph_logical_tensor_t, layout_type)
    VALUE(offsetof(dnnl_graph_logical_tensor_t, layout)) VALUE(dnnl_stream_profiling)
    VALUE(DNNL_ARG_ATTR_MULTIPLE_POST_OP(3)) VALUE(DNNL_RUNTIME_F32_VAL_REP.u)
END
        sed -E 's/struct +dnnl_\w+//g' "$work/declarations" |
            grep -oE '\b(const_)?dnnl_\w+\(?' | grep -vx dnnl_stream_profiling |
            sed -E 's/(.*)\($/FUNCTION(\1)/; t; s/.*_[tf]$/TYPE(&)/; t; s/.*/VALUE(&)/' | sort -u
        "$compiler" -I"$1" -E -dM -x c++ "$work/api.h" |
            sed -nE 's/^#define (DNNL_\w+) .*/\1/p' | grep -vxE "$build_macros" |
            sed -E 's/.*_F32_VAL$/TYPE(&)/; t; s/.*/VALUE(&)/' | sort
        echo '}'
    } >"$work/describe.cpp"
    "$compiler" -w -I"$1" "$work/describe.cpp" -o "$work/describe"
    "$work/describe"
}

describe "$2" >"$work/anydnn"
describe "$3" >"$work/onednn"
grep -q '^dnnl_primitive_execute ' "$work/anydnn"
diff "$work/anydnn" "$work/onednn"
echo "$(wc -l <"$work/anydnn") declarations agree"
