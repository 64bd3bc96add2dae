#!/usr/bin/env bash
# Runs the GPU suites through the HIP driver on an NVIDIA card: on our own kernels, then through
# the doubles of rocBLAS and MIOpen, and last those two from several threads and streams.
# Usage: tests/hip/on_nvidia.sh [BUILD_FOLDER], after a build that found cuBLAS and cuDNN
set -euo pipefail

build=$(realpath "${1:-build}")
doubles=$build/tests/hip
if [[ ! -e $doubles/nvidia/libMIOpen.so.1 ]]; then
    echo "$doubles/nvidia is missing: build the tests where cuBLAS and cuDNN are installed" >&2
    exit 1
fi

ANYDNN_CACHE_DIR=$(mktemp -d)
trap 'rm -rf "$ANYDNN_CACHE_DIR"' EXIT
path=$doubles/rocm6:$doubles/nvrtc:$doubles/nvidia:$build:$build/tests
export LD_LIBRARY_PATH=$path${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:${CUDA_HOME:-/usr/local/cuda}/lib64
export ANYDNN_CACHE_DIR ANYDNN_DEVICES=hip
unset ANYDNN_MOCK_CHIPS

# Without an engine, every suite would skip.
if "$build/anydnn" info | grep '^no hip engine' >&2; then
    exit 1
fi

failed=0
for libraries in 0 1; do
    ANYDNN_VENDOR_LIBS=$libraries ctest --test-dir "$build" --label-regex gpu --no-tests=error \
        --parallel "$(nproc)" --output-on-failure || failed=1
done
"$build/tests/test_hip_vendor_libraries_on_card" || failed=1
exit $failed
