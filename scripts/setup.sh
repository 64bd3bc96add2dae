#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that the library and its tool need, and those of each group named.
# Usage: scripts/setup.sh [examples] [training] [download] [tests] [aarch64] [packaging] [lint] [sanitizers]
set -euo pipefail

declare -A groups=(
    [library]="build-essential cmake python3 libcjson-dev libxxhash-dev opencl-c-headers ocl-icd-libopencl1"
    [examples]="pkg-config libexif-dev libstb-dev zlib1g-dev"
    [training]="dataset-fashion-mnist mpich libmpich-dev"
    [download]="curl ca-certificates"
    [tests]="libcmocka-dev locales pocl-opencl-icd"
    [sanitizers]="clang libclang-rt-dev libomp-dev oclgrind"
    [aarch64]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
    [packaging]="file git python3-venv"
    [lint]="clang-format clang-tidy libomp-dev libmpich-dev python3-venv"
)

# A package also counts when another provides it, as pkgconf does pkg-config.
installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' |
        sed -n 's/^installed //p' | tr ' ,' '\n'
}

# sudo may ask for a password only if someone is there to type it.
may_sudo() {
    command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }
}

install() {
    local as_root=()
    if ((EUID != 0)); then
        may_sudo || return 1
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    # One broken source fails the update, though the others may have all that is needed.
    "${apt[@]}" update || true
    "${apt[@]}" install --yes --no-install-recommends "$@"
}

[[ -z ${ANYDNN_NO_SETUP:-} ]] || exit 0

wanted=()
for group in library "$@"; do
    read -ra packages <<<"${groups[$group]:?is no group of packages}"
    wanted+=("${packages[@]}")
done

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt. Its equivalents of these must be installed: ${wanted[*]}" >&2
    exit 0
fi

mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | grep -vxFf <(installed_packages))
((${#missing[@]} > 0)) || exit 0

echo "Missing packages: ${missing[*]}"
if ! install "${missing[@]}"; then
    cat >&2 <<END
Could not install them. As root, run:

    apt-get install ${missing[*]}

If you have them by other means, set ANYDNN_NO_SETUP=1.
END
    exit 1
fi
