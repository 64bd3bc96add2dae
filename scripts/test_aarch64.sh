#!/usr/bin/env bash
# Builds the library for aarch64 on an x86 Debian, and runs the CPU engine's tests under qemu-user.
# Usage: scripts/test_aarch64.sh BUILD_FOLDER
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p "${1:?name a build folder}/apt/lists/partial"
build=$(realpath "$1")

scripts/setup.sh tests aarch64

# Package lists of its own, so that the system does not learn of a second architecture.
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::Lists="$build/apt/lists" -o Dir::Cache="$build/apt" -o Dir::State::status=/dev/null)
"${apt[@]}" update || true
(cd "$build/apt" && "${apt[@]}" download libcmocka0 && dpkg-deb --extract libcmocka0_*.deb .)

tests=(engines cases normalization_cases backward_cases gemm attention internal_vector)
cmake -S . -B "$build" --log-level=WARNING -DANYDNN_BUILD_TESTS=ON -DANYDNN_WERROR=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DOPENCL_LIBRARY=unused -DCJSON_LIBRARY=unused \
    -DCMOCKA_LIBRARY="$build/apt/usr/lib/aarch64-linux-gnu/libcmocka.so.0"
cmake --build "$build" --parallel "$(nproc)" --target "${tests[@]/#/test_}" >/dev/null

export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu OMP_WAIT_POLICY=passive
export ANYDNN_DEVICES=none ANYDNN_TEST_ENGINES=cpu ANYDNN_TEST_SCALE=${ANYDNN_TEST_SCALE:-0.05}
printf '%s\n' "${tests[@]}" | xargs -P "$(nproc)" -I{} sh -c \
    'qemu-aarch64 "$0/tests/test_$1" >"$0/$1.log" 2>&1 && echo "$1 passes" || { cat "$0/$1.log"; exit 1; }' \
    "$build" {}
