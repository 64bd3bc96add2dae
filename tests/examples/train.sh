#!/usr/bin/env bash
# A short training run must learn, and bad input must be named.
# Usage: train.sh PROGRAM [MPIEXEC]
set -euo pipefail

data=/usr/share/datasets/fashion-mnist
[[ -d $data ]] || exit 77
train=("$1" --device cpu)
[[ $# == 1 ]] || train=(env OMP_NUM_THREADS=1 "$2" -n 2 "${train[@]}")

report=$("${train[@]}" --images 1010 --batch 20 --epochs 1)
echo "$report"
grep -Eq 'epoch 1: [6-9][0-9]\.[0-9]+% of 1010 test images' <<<"$report"
if [[ $# == 2 ]]; then
    grep -q '2 ranks have identical weights' <<<"$report"
    exit
fi

refuses() {
    local message
    if message=$("${train[@]}" "${@:2}" 2>&1) || [[ $message != *"$1"* ]]; then
        echo "With ${*:2}, expected \"$1\", but got: $message" >&2
        exit 1
    fi
}

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
refuses 'is "0", not a whole number' --epochs 0
refuses '5 training images do not fill a batch of 120' --images 5
refuses 'Install Debian' --data "$folder"
head -c 9000 "$data/train-images-idx3-ubyte.gz" >"$folder/train-images-idx3-ubyte.gz"
refuses 'ends before its 60000 items do' --data "$folder"
cp "$data/train-labels-idx1-ubyte.gz" "$folder/train-images-idx3-ubyte.gz"
refuses 'not an IDX file of bytes with 3 axes' --data "$folder"
