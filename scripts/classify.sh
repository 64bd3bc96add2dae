#!/usr/bin/env bash
# Downloads ResNet-50 once, and classifies and times $PHOTO with it. Without the weights, it times
# the same network on seeded ones.
# Usage: scripts/classify.sh PROGRAM [OPTION]...
set -euo pipefail

source_url=${HF_ENDPOINT:-https://huggingface.co}/microsoft/resnet-50/resolve/main
folder=${XDG_CACHE_HOME:-$HOME/.cache}/anydnn-models/resnet-50 # where classify looks by default
photo=${PHOTO:-$(dirname "$(dirname "$0")")/examples/classify/espresso.jpg}

partial=
trap 'rm -f "$partial"' EXIT

# A file gets its name only when it is whole, so an interrupted download is never taken for one.
download() {
    local name=$1
    shift
    [[ -s $folder/$name ]] && return
    mkdir -p "$folder" &&
        partial=$(mktemp "$folder/$name.XXXXXX") &&
        curl "$@" --fail --location --connect-timeout 15 --speed-limit 1000 --speed-time 120 \
            --output "$partial" "$source_url/$name" &&
        mv "$partial" "$folder/$name"
}

names_weights() {
    local word
    for word; do
        [[ $word == --model* || $word == --seed* ]] && return
    done
    return 1
}

weights=()
if ! names_weights "$@"; then
    [[ -s $folder/model.safetensors ]] || echo "Downloading microsoft/resnet-50 (102 MB) to $folder"
    if ! { download config.json --silent --show-error && download model.safetensors --progress-bar; }; then
        echo "The weights could not be downloaded; this machine may be offline."
        echo "Timing the same network on seeded weights, which give no labels."
        weights=(--seed 1)
    fi
fi
"$@" "${weights[@]}" --time -- "$photo"
