#!/usr/bin/env bash
# Runs the HIP tests that skip without ROCm: the real runtime, the real hiprtc and AMD's headers.
# Installs ROCm's runtime with micromamba, unless ROCM_PATH names one.
# Usage: tests/hip/ci.sh BUILD_FOLDER, on Debian 12 for x86-64, after a build of the tests
set -euo pipefail

build=$(realpath "$1")
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ -z ${ROCM_PATH-} ]]; then
    export ROCM_PATH=$work/rocm
    micromamba create --quiet --yes --prefix "$ROCM_PATH" --channel conda-forge hip-runtime-amd=6.3.3
fi
# verdict.sh fails unless most tests ran.
"$root/tests/verdict.sh" "$build/tests/test_hip_discovery" real
"$root/tests/verdict.sh" "$build/tests/test_hip_driver_real_hiprtc"

# Debian's ROCm 5 is only unpacked, or every later program would find it.
cd "$work"
mapfile -t missing < <(apt-get install --simulate --no-install-recommends libamdhip64-5 |
    awk '/^Inst/ { print $2 }')
apt-get download -qq -o APT::Sandbox::User="$(id -un)" libamdhip64-dev libamdhip64-5 "${missing[@]}"
for package in *.deb; do
    dpkg-deb --extract "$package" rocm5
done
cc -D_GNU_SOURCE -I"$root/tests" -I"$root/src" -I"$root/include" -isystem rocm5/usr/include \
    "$root/tests/hip/prototypes.c" -lcmocka -o prototypes
# This package has neither rocBLAS nor MIOpen, whose two tests skip.
./prototypes | tee prototypes.log
grep --quiet --fixed-strings 'OK ] HIP' prototypes.log
grep --quiet --fixed-strings 'OK ] hiprtc' prototypes.log

libraries=$work/rocm5/usr/lib/x86_64-linux-gnu
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} ROCM_PATH=$work/rocm5
"$root/tests/verdict.sh" "$build/tests/test_hip_discovery" real
# That runtime holds its hiprtc, which here serves the fake of ROCm 6.
ln -s libamdhip64.so.5 "$libraries/libhiprtc.so.6"
ANYDNN_TEST_CASE=matmul "$root/tests/verdict.sh" "$build/tests/test_hip_driver_real_hiprtc"
