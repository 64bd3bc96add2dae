#!/usr/bin/env bash
# Runs the tests of the plug-in for ONNX Runtime. Installs their packages, and downloads models.
# Usage: tests/onnxruntime/ci.sh BUILD_FOLDER
set -euo pipefail

BUILD=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")"

python3 -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
pip install --quiet --no-compile --requirement requirements.txt
pip install --quiet --no-compile --no-deps --target "$work/oldest" onnxruntime==1.24.1

# PoCL gives two devices, for the tests that need a second GPU.
export BUILD OMP_WAIT_POLICY=passive POCL_DEVICES='pthread pthread'

./node_tests.py --jobs 2 --at-least 1000
./node_tests.py --jobs 2 --at-least 1000 --constants
./node_tests.py --jobs 2 --at-least 20 --device gpu:0 --every 40
python -m unittest discover
PYTHONPATH=$work/oldest python -m unittest test_binding test_options test_partitions
