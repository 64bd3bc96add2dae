#!/usr/bin/env bash
# Runs the HIP tests that skip without ROCm: the real runtime, the real hiprtc and AMD's headers.
# Installs ROCm's runtime with micromamba, unless ROCM_PATH names one.
# Usage: tests/hip/ci.sh BUILD_FOLDER, on Debian or Ubuntu, after a build of the tests
set -euo pipefail

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ -z ${ROCM_PATH-} ]]; then
    export ROCM_PATH=$work/rocm
    micromamba create --quiet --yes --prefix "$ROCM_PATH" --channel conda-forge hip-runtime-amd=6.3.3
fi
# verdict.sh fails if everything was skipped.
"$root/tests/verdict.sh" "$build/tests/test_hip_discovery" real
"$root/tests/verdict.sh" "$build/tests/test_hip_driver_real_hiprtc"

# Only the headers are unpacked, so that no second ROCm is installed.
cd "$work"
apt-get download -qq -o APT::Sandbox::User="$(id -un)" libamdhip64-dev
dpkg-deb --extract libamdhip64-dev_*.deb headers
cc -D_GNU_SOURCE -I"$root/tests" -I"$root/src" -I"$root/include" -isystem headers/usr/include \
    "$root/tests/hip/prototypes.c" -lcmocka -O1 -o prototypes
"$root/tests/verdict.sh" ./prototypes
