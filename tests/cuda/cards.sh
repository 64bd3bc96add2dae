#!/usr/bin/env bash
# Compiles a sample of every family of kernels for each generation of NVIDIA's cards, and launches it
# on the mock. It installs old and new releases of NVRTC for that.
# Usage: tests/cuda/cards.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
for wanted in -cu12==12.0 -cu12==12.8 -cu12==12.9 ==13.5; do
    "$work/venv/bin/pip" install --quiet --target "$work/${wanted#*==}" "nvidia-cuda-nvrtc$wanted.*"
done
export ANYDNN_DEVICES=cuda ANYDNN_CACHE_DIR=$work/cache ANYDNN_MOCK_TRACE=1
export ANYDNN_VENDOR_KERNELS=trust # the mock computes nothing, so no self-test could pass

# Usage: try CARD NVRTC... The driver is as new as the last of those.
try() {
    echo "sm_$1 with NVRTC ${*:2}"
    local path=$build/tests/mock release
    for release in "${@:2}"; do
        path+=:$(echo "$work/$release"/nvidia/*/lib)
    done
    LD_LIBRARY_PATH=$path ANYDNN_MOCK_CARD=sm_$1 ANYDNN_MOCK_VERSION=${release%.*}000 \
        "$build/anydnn" bench --engine=gpu --shares=off --max-ms-per-prb=10 \
        --batch="$(dirname "$0")/cards.batch" >"$work/results" 2>"$work/launches" ||
        { grep -hv ' groups of ' "$work/results" "$work/launches" && return 1; }
    if sort -u "$work/launches" | grep -E ' [1-9][0-9]* on stack'; then
        echo "Those kernels spill" >&2
        return 1
    fi
}

for card in 61 70 75 80; do
    try "$card" 12.0
done
try 61 12.9 13.5 # which has dropped it
try 120 12.8
for card in 75 86 89 90 100 120; do
    try "$card" 13.5
done
try 120 12.0 # as PTX
# This release lacks f8 on Ada, and u8 by s8 on Hopper.
for card in 89 90; do
    ANYDNN_KERNEL_FALLBACK=on try "$card" 12.0
done
