#!/usr/bin/env bash
# Compiles AMD's and Intel's kernels with their vendors' compilers, and runs them by emulation.
# Usage: tests/matrix/ci.sh BUILD_FOLDER TOOLS_FOLDER, as root on Debian 12 for x86-64, after
# `make test`. The tools stay in their folder for the next run. ROCM_PATH may name a prefix that
# already has conda-forge's hip-runtime-amd.
set -euo pipefail

build=$1
mkdir -p "$2"
tools=$(realpath "$2")

conda_install() {
    [[ -d $tools/$1 ]] || micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "$2"
}

[[ -z ${ROCM_PATH:-} || -e $tools/rocm ]] || ln -s "$ROCM_PATH" "$tools/rocm"
conda_install rocm 'hip-runtime-amd=6.3.3'
conda_install llvm 'llvm-tools=19'
conda_install intel 'intel-opencl-rt=2026'

# Unpacked, since installing it would give every program one more OpenCL platform.
if [[ ! -d $tools/ocloc ]]; then
    apt-get install --yes --quiet --no-install-recommends libigc1 libigdfcl1 libigdgmm12 >/dev/null
    (cd "$tools" && apt-get download --quiet intel-opencl-icd >/dev/null)
    dpkg --extract "$tools"/intel-opencl-icd_*.deb "$tools/ocloc"
    libraries=usr/lib/x86_64-linux-gnu
    ln -s "/$libraries/libiga64.so.1" "$tools/ocloc/$libraries/libiga64.so"
fi

ANYDNN_TEST_TOOLS=$tools \
    ctest --test-dir "$build" -j2 --tests-regex '^matrix_' --output-on-failure --no-tests=error |
    tee "$tools/tests.log"
# With the tools in place, a skip is a fault.
if grep --quiet '(Skipped)' "$tools/tests.log"; then
    exit 1
fi
