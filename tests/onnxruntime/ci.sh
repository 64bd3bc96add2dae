#!/usr/bin/env bash
# Runs the tests of the plug-in for ONNX Runtime. Installs their packages, and downloads models.
# Usage: tests/onnxruntime/ci.sh BUILD_FOLDER
set -euo pipefail

BUILD=$(realpath "$1")
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT
cd "$(dirname "$0")"

python3 -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
pip install --quiet --no-compile --requirement requirements.txt
pip install --quiet --no-compile --no-deps --target "$work/oldest" onnxruntime==1.24.1

# PoCL gives two devices, for the tests that need a second GPU.
export BUILD OMP_WAIT_POLICY=passive POCL_DEVICES='pthread pthread'

# Most of the time is PoCL's compiler on one core, so the two halves run side by side.
python -m unittest discover >"$work/unittest.log" 2>&1 &
unit_tests=$!

./node_tests.py --at-least 1000
./node_tests.py --at-least 500 --constants --every 2
./node_tests.py --at-least 30 --device gpu:0 --every 40
PYTHONPATH=$work/oldest python -m unittest test_binding test_options test_partitions

status=0
wait "$unit_tests" || status=$?
cat "$work/unittest.log"
exit "$status"
