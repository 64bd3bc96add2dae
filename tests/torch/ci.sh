#!/usr/bin/env bash
# Runs the tests of the back end for torch.compile. Installs PyTorch, unless PYTHON has it.
# Usage: [PYTHON=...] tests/torch/ci.sh BUILD_FOLDER
set -euo pipefail

build=$(realpath "$1")
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
cd "$(dirname "$0")"

if [[ -z ${PYTHON:-} ]]; then
    micromamba create --quiet --yes --no-pyc --prefix "$work/torch" --channel conda-forge \
        python=3.12 'pytorch-cpu=2.10' 'torchvision=*=cpu*' ml_dtypes pip
    PYTHON=$work/torch/bin/python
    "$PYTHON" -m pip install --quiet --no-compile --root-user-action=ignore 'transformers==5.17.*'
fi

# The package as its wheel would install it, without building the library again.
mkdir "$work/site"
cp -r ../../python/anydnn "$work/site"
cp "$build/libanydnn.so" "$work/site/anydnn"
"$PYTHON" write_metadata.py ../../pyproject.toml "$work/site"
export PYTHONPATH=$work/site OMP_WAIT_POLICY=passive

"$PYTHON" -m unittest test_models >"$work/models.log" 2>&1 &
models=$!
"$PYTHON" -m unittest test_operators test_semantics
"$PYTHON" ../python/on_numpy.py
"$PYTHON" ../python/on_torch.py
"$PYTHON" -m torch.distributed.run --nproc-per-node 2 \
    --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 distributed.py
status=0
wait "$models" || status=$?
cat "$work/models.log"
exit "$status"
