#!/usr/bin/env bash
# Runs built programs on the drop-in library. Downloads them to BUILD_FOLDER/programs.
# Usage: tests/onednn/programs/run.sh BUILD_FOLDER jax|debian
set -euo pipefail

dropin=$(realpath "$1")/dropin
work=$(realpath "$1")/programs
mkdir -p "$work"
cd "$(dirname "$0")"
export OMP_WAIT_POLICY=passive ONEDNN_VERBOSE=1 PYTHONDONTWRITEBYTECODE=1

# Runs a command, whose log must have a line that matches.
expect() {
    "${@:2}" >"$work/log"
    grep -q "$1" "$work/log" || { echo "Nothing like '$1' ran in: ${*:2}" && exit 1; }
}

run_jax() {
    [[ -x $work/jax/bin/python ]] ||
        micromamba create --yes --quiet --prefix "$work/jax" --channel conda-forge \
            'jaxlib=0.10.2=cpu*' jax
    export XLA_FLAGS='--xla_cpu_use_onednn=true --xla_cpu_experimental_onednn_fusion_type=dot'
    expect graph,exec,cpu env LD_PRELOAD="$dropin/libdnnl.so.3" "$work/jax/bin/python" jax_dot.py
}

# Unpacks Debian sid's packages, without oneDNN, and leaves the system's own state alone.
unpack_debian() {
    mkdir -p "$work"/apt/{lists,archives}/partial
    echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' \
        'http://deb.debian.org/debian sid main' >"$work/apt/sources.list"
    : >"$work/apt/status"
    local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/apt/sources.list" -o Dir::Etc::sourceparts=-
        -o "Dir::State::lists=$work/apt/lists" -o "Dir::State::status=$work/apt/status"
        -o "Dir::Cache=$work/apt" -o "Dir::Cache::archives=$work/apt/archives" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" --download-only --no-install-recommends install python3-{torch,onnxruntime,onnx}
    find "$work/apt/archives" -name '*.deb' -not -name 'libdnnl*' -exec dpkg-deb -x {} "$work/new" \;
    mv "$work/new" "$work/debian"
}

run_debian() {
    [[ -d $work/debian ]] || unpack_debian
    local usr=$work/debian/usr
    local lib=$usr/lib/x86_64-linux-gnu
    local python=(env PYTHONHOME="$usr" PYTHONPATH="$usr/lib/python3/dist-packages"
        "$lib/ld-linux-x86-64.so.2" --library-path "$dropin:$lib:$lib/blas:$lib/lapack:$usr/lib"
        "$(realpath "$usr/bin/python3")")
    expect graph,exec,cpu "${python[@]}" -W ignore torch_resnet.py
    ANYDNN_DEVICES=none expect exec,cpu,convolution "${python[@]}" ort_layers.py
    ANYDNN_DEVICES=${ANYDNN_DEVICES-opencl-cpu} expect exec,gpu,convolution "${python[@]}" ort_layers.py
}

"run_$2"
echo "$2: ran on anydnn alone"
