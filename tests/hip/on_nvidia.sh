#!/usr/bin/env bash
# Runs the GPU suites through the HIP driver on an NVIDIA card: on our own kernels, then through
# the fakes of rocBLAS and MIOpen. Meanwhile those two run from several threads and streams.
# Usage: tests/hip/on_nvidia.sh [BUILD_FOLDER], after a build that found cuBLAS and cuDNN
set -euo pipefail

build=$(realpath "${1:-build}")
fakes=$build/tests/hip
cores=$(nproc) # which heeds OMP_NUM_THREADS
if [[ ! -e $fakes/nvidia/libMIOpen.so.1 ]]; then
    echo "$fakes/nvidia is missing: build the tests where cuBLAS and cuDNN are installed" >&2
    exit 1
fi

path=$fakes/rocm6:$fakes/nvrtc:$fakes/nvidia:$build:$build/tests
export LD_LIBRARY_PATH=$path${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:${CUDA_HOME:-/usr/local/cuda}/lib64
# The fakes' code stays out of the user's cache.
export ANYDNN_CACHE_DIR=$fakes/cache ANYDNN_DEVICES=hip OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
unset ANYDNN_MOCK_CHIPS

# Without an engine, every suite would skip.
if "$build/anydnn" info | grep '^no hip engine' >&2; then
    exit 1
fi

ANYDNN_TEST_SCALE=0.25 "$build/tests/test_hip_vendor_libraries_on_card" >"$fakes/on_card.log" 2>&1 &
failed=0
for libraries in 0 1; do
    ANYDNN_VENDOR_LIBS=$libraries ctest --test-dir "$build" --label-regex gpu --no-tests=error \
        --parallel "$cores" --output-on-failure || failed=1
done
wait $! || failed=1
cat "$fakes/on_card.log"
exit $failed
