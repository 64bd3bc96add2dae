#!/usr/bin/env bash
# Adopts anydnn in each way that the manual describes, with its samples, outside the checkout.
# What goes through a git URL is the last commit, and is built without optimisation to save time.
# Usage: tests/install.sh BUILD_FOLDER ONEDNN_PREFIX [manual|package|dropin|subproject|log|wheel]...
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
onednn=$(realpath "$2")
shift 2
product='19 22 43 50'
commit=$(git -C "$root" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export ANYDNN_DEVICES=none CMAKE_BUILD_PARALLEL_LEVEL=2

fail() {
    echo "$1" >&2
    exit 1
}

quietly() {
    "$@" >"$work/output" 2>&1 || fail "$(cat "$work/output")"
}

# Usage: sample PAGE LANGUAGE NUMBER
sample() {
    awk -v start="\`\`\`$2" -v wanted="$3" \
        '$0 == "```" { inside = 0 } inside; $0 == start { inside = ++count == wanted }' \
        "$root/docs/$1.md"
}

expect_product() {
    [[ $("$@") == "$product" ]] || fail "$* does not print the product"
}

# Builds the first program with the CMakeLists.txt on the standard input.
build_first() {
    local folder=$1
    shift
    mkdir "$folder"
    cat >"$folder/CMakeLists.txt"
    cp first.c "$folder"
    quietly cmake -S "$folder" -B "$folder/build" "$@"
    quietly cmake --build "$folder/build"
    expect_product "$folder/build/first"
}

# Prints the lines as one, without their indentation.
flatten() {
    sed 's/^ *//' "$@" | tr '\n' '\r'
}

# Usage: expect_excerpt FILE. A line /* ... */ stands for lines that are left out.
expect_excerpt() {
    local piece pieces
    mapfile -t pieces < <(flatten "$1" | sed 's|/\* \.\.\. \*/\r|\n|g')
    for piece in "${pieces[@]}"; do
        grep -qF -- $'\r'"$piece" sources || fail "No example or test has this sample: $(cat "$1")"
    done
}

# Runs every C sample that is a whole program. A page that promises the product must print it.
# Any other must quote an example or a test, but for the outlines of the library's own code.
check_manual() {
    local file page number
    flatten "$root"/examples/*.c "$root"/{examples,tests}/*/*.c >sources
    for file in "$root"/docs/*.md; do
        page=$(basename "$file" .md)
        [[ $page != architecture && $page != adding-a-* ]] || continue
        for number in $(seq "$(grep -cx '```c' "$file")"); do
            echo "  $page.md, sample $number"
            sample "$page" c "$number" >"$page.c"
            if ! grep -q '^int main(' "$page.c"; then
                expect_excerpt "$page.c"
                continue
            fi
            cc -Wall -Werror "$page.c" -I"$root/include" -L"$build" -lanydnn -Wl,-rpath,"$build"
            quietly ./a.out
            [[ -s output ]] || fail "The program in $page.md prints nothing"
            if grep -qF "$product" "$file"; then
                expect_product ./a.out
            fi
        done
    done
}

check_package() {
    quietly cpack --config "$build/CPackConfig.cmake" -B packages
    dpkg-deb --extract packages/anydnn_*.deb deb
    mkdir tarball && tar -xf packages/anydnn-*.tar.gz -C tarball --strip-components=1
    quietly tarball/bin/anydnn info

    local prefix=$work/deb/usr library
    library=$(find "$prefix" -name libanydnn.so)
    (($(stat -Lc %s "$library") < 3000000)) || fail "The stripped library is over 3 MB"
    [[ -z $(find "$prefix" -name '*dnnl*' -not -path '*/anydnn/*') ]] || fail "oneDNN is shadowed"
    if nm -g --defined-only "${library%.so}.a" | grep -E '^[0-9a-f]+ ' | grep -vE ' (any|)dnnl?_'; then
        fail "The static library exports inner names"
    fi
    [[ $(ldd "${library%.so}_ort.so") == *"$library"* ]] || fail "The plug-in misses its library"
    quietly "$prefix/bin/anydnn" check --conv mb1ic4ih6oc4kh3

    # shellcheck disable=SC2046
    cc first.c $(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs anydnn)
    expect_product env LD_LIBRARY_PATH="${library%/*}" ./a.out
    sample install cmake 1 | build_first shared -DCMAKE_PREFIX_PATH="$prefix"
    sample install cmake 1 | sed 's/anydnn::anydnn/anydnn::static/' |
        build_first static -DCMAKE_PREFIX_PATH="$prefix"
}

check_dropin() {
    quietly cmake --install "$build" --prefix installed
    local dropin
    dropin=$(find "$work/installed" -name dropin)
    sample install cmake 1 | sed 's/anydnn 0.1/dnnl 3.0/; s/anydnn::anydnn/DNNL::dnnl/' |
        build_first as_dnnl -Ddnnl_DIR="$dropin"
    # shellcheck disable=SC2046
    cc first.c $(PKG_CONFIG_PATH=$dropin pkg-config --cflags --libs dnnl)
    expect_product env LD_LIBRARY_PATH="$dropin" ./a.out

    cc first.c -I"$onednn/include" -L"$onednn/lib" -ldnnl -Wl,--enable-new-dtags,-rpath,"$onednn/lib"
    for swap in LD_LIBRARY_PATH="$dropin" LD_PRELOAD="$dropin/libdnnl.so.3"; do
        expect_product env "$swap" ./a.out
        [[ $(env "$swap" ldd a.out | grep libdnnl) == *"$dropin"* ]] || fail "$swap has no effect"
    done
    [[ $dropin/libdnnl.so.3.6 -ef $dropin/libdnnl.so.3 ]] || fail "Debian's soname is missing"
}

check_subproject() {
    sample install cmake 2 >fetch.cmake
    sample install cmake 1 | sed -e '/find_package/{r fetch.cmake' -e 'd}' |
        build_first fetched -DANYDNN_URL="file://$root" -DANYDNN_COMMIT="$commit"
}

check_log() {
    quietly cmake -S "$root/examples" -B on_onednn -DONEDNN_ROOT="$onednn"
    quietly cmake --build on_onednn --target classify
    ONEDNN_VERBOSE=1 on_onednn/classify --seed 1 "$root/examples/classify/espresso.jpg" >run.log
    quietly "$build/anydnn" bench --max-ms-per-prb=1 --log=run.log
    grep 'calls replayed' output
}

check_wheel() {
    python3 -m venv venv
    quietly venv/bin/pip wheel --config-settings=cmake.build-type=None "git+file://$root@$commit"
    (($(stat -c %s anydnn-*.whl) < 3000000)) || fail "The wheel is over 3 MB"
    quietly venv/bin/pip install numpy "$(echo anydnn-*.whl)[onnxruntime]"
    quietly venv/bin/python "$root/tests/python/on_onnxruntime.py"
    quietly venv/bin/python "$root/tests/python/on_numpy.py"
    sample python python 1 >sample.py
    [[ $(venv/bin/python sample.py) == "$(sed -n 's/.*# //p' sample.py)" ]] || fail "The Python sample is wrong"
    sample onnxruntime python 1 >sample.py
    [[ $(venv/bin/python sample.py) == "$(sed -n 's/.*# //p' sample.py)" ]] || fail "The ONNX sample is wrong"
}

sample install c 1 >first.c
(($# > 0)) || set -- manual package dropin subproject log wheel
for part; do
    echo "$part (at $SECONDS s)"
    "check_$part"
done
