#!/usr/bin/env bash
# Compiles a sample of every family of kernels for each generation of NVIDIA's cards, and launches it
# on the mock. Needs NVRTC 13, and installs an NVRTC 12.2.
# Usage: tests/cuda/cards.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --target "$work" 'nvidia-cuda-nvrtc-cu12==12.2.*'
export LD_LIBRARY_PATH=$build/tests/mock:$work/nvidia/cuda_nvrtc/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export ANYDNN_DEVICES=cuda ANYDNN_CACHE_DIR=$work/cache ANYDNN_MOCK_TRACE=1
export ANYDNN_VENDOR_KERNELS=trust # the mock computes nothing, so no self-test could pass

# Usage: try CARD DRIVER_VERSION
try() {
    echo "sm_$1, with a driver of version $2"
    ANYDNN_MOCK_CARD=sm_$1 ANYDNN_MOCK_VERSION=$2 "$build/anydnn" bench --engine=gpu --shares=off \
        --max-ms-per-prb=10 --batch="$(dirname "$0")/cards.batch" >"$work/results" 2>"$work/launches" ||
        { grep -hv ' groups of ' "$work/results" "$work/launches" && return 1; }
    if sort -u "$work/launches" | grep -E ' [1-9][0-9]* on stack'; then
        echo "Those kernels spill" >&2
        return 1
    fi
}

# The first two take NVRTC 12 though 13 is there.
for card in 61 70 75 86 100 120; do
    try "$card" 13000
done
try 120 12020 # as PTX
ANYDNN_KERNEL_FALLBACK=on try 90 12020 # whose wgmma lacks u8 by s8
