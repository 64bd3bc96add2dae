#!/usr/bin/env bash
# Runs the tests under a checker, or the fuzzers. Each build goes to a folder inside BUILD_FOLDER.
# Usage: scripts/sanitize.sh BUILD_FOLDER JOBS asan|tsan|oclgrind|fuzz, from the repository's top
#
# TESTS=REGEX chooses ctest's tests for `asan`. FUZZERS="calls devices" chooses the fuzzers, and
# FUZZ_SECONDS the time of each, and FUZZ_SEED their seed, which is else random.
# QUICKLY=1 spares Oclgrind its slowest problems.
set -euo pipefail

build=$(realpath -m "$1")
jobs=$2
export OMP_WAIT_POLICY=passive
export ONEDNN_MAX_CPU_ISA=AVX2 # on x86, the set of kernels that is built with checks

# Usage: build_with FOLDER FLAGS TARGET...
# clang puts a sanitizer's code into programs only, which leaves its names undefined in libraries.
build_with() {
    cmake -S . -B "$build/$1" --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS="-w -O1 -g1 -fno-omit-frame-pointer $2" \
        -DCMAKE_C_STANDARD_LIBRARIES=-Wl,-z,undefs \
        -DANYDNN_BUILD_TESTS=ON -DANYDNN_BUILD_EXAMPLES=ON >/dev/null
    cmake --build "$build/$1" --parallel "$jobs" --target "${@:3}" | { grep -v '^\[' || true; }
}

build_with_address() {
    build_with address "-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
        -fno-sanitize=float-divide-by-zero -fsanitize-coverage-ignorelist=$PWD/tests/fuzz/uncovered.txt" "$@"
    # CUDA wants addresses that the sanitizer would keep for itself.
    export ASAN_OPTIONS=allocator_may_return_null=1:protect_shadow_gap=0:detect_odr_violation=0
    export LSAN_OPTIONS=suppressions=$PWD/tests/safety/leaks.txt:print_suppressions=0
    export UBSAN_OPTIONS=print_stacktrace=1
}

asan() {
    build_with_address all
    ctest --test-dir "$build/address" -j "$jobs" --output-on-failure --no-tests=error --timeout 1200 \
        --tests-regex "${TESTS:-.}" --label-exclude unsanitized
}

# OpenMP's own library has no checks in it, and Archer tells the sanitizer of its barriers. A
# forked child cannot have a team under the sanitizer, so the test that forks goes without.
tsan() {
    build_with thread -fsanitize=thread test_safety_threads test_engines
    export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1:die_after_fork=0
    OMP_NUM_THREADS=1 "$build/thread/tests/test_safety_threads"
    OMP_TOOL_LIBRARIES=$(clang -print-resource-dir)/../../libarcher.so \
        OMP_NUM_THREADS=3 ANYDNN_TEST_ENGINES=cpu ANYDNN_TEST_SCALE=${ANYDNN_TEST_SCALE:-0.25} \
        "$build/thread/tests/test_engines" | grep -v -e ' 0 failed$' -e '^\[ *\(RUN\|OK\|SKIPPED\) '
}

# Oclgrind exits with 0 whatever it finds, so its log must stay empty.
# It crashes if two threads compile at once, so each run gets one core, and with it one such thread.
simulate() {
    local log core
    log=$(mktemp)
    core=$(python3 -c "import os; cores = sorted(os.sched_getaffinity(0)); print(cores[$SLOT % len(cores)])")
    if ! OCLGRIND_LOG=$log taskset --cpu-list "$core" "$@" 2>&1 | grep -v ' generated\.$' | tail -n 1 || [[ -s $log ]]; then
        echo "Failed: $*" >&2
        head -n 40 "$log" >&2
        rm "$log"
        return 1
    fi
    rm "$log"
}

oclgrind() {
    cmake -S . -B "$build" --log-level=WARNING >/dev/null
    cmake --build "$build" --parallel "$jobs" --target anydnn_tool >/dev/null
    mkdir -p "$build/oclgrind"
    find /usr/lib /usr/local/lib -name liboclgrind-rt-icd.so -print -quit >"$build/oclgrind/only.icd"
    export OCL_ICD_VENDORS=$build/oclgrind ANYDNN_DEVICES=opencl ANYDNN_CACHE_DIR=''
    export OCLGRIND_DATA_RACES=1 OCLGRIND_UNINITIALIZED=1 OCLGRIND_COMPUTE_UNITS=16
    # It cannot run some of the instructions that optimising and inlining make.
    export OCLGRIND_BUILD_OPTIONS="-cl-opt-disable -Dalways_inline=noinline"
    export -f simulate
    sed -n "${QUICKLY:+/# slow/d;} s/ *#.*//; /^--/p" tests/safety/small_kernels.batch |
        xargs -L1 -P "$jobs" --process-slot-var=SLOT bash -o pipefail -c 'simulate "$@"' - \
            "$build/anydnn" check --engine=gpu
}

seed_fuzzers() {
    local number=0 name seed
    {
        cat tests/fuzz/seeds.txt
        sed 's/^/verbose_log /' tests/tool/*.log
        sed 's/^/problems --matmul /' tests/tool/small.batch
    } | while read -r name seed; do
        mkdir -p "$1/$name"
        printf %s "$seed" >"$1/$name/seed-$((++number))"
    done
}

run_fuzzer() {
    local corpus=$1/$2 log=$1/$2.log
    mkdir -p "$corpus"
    if OMP_NUM_THREADS=1 "$1/../tests/fuzz_$2" "$corpus" -max_total_time="${FUZZ_SECONDS:-600}" \
        -seed="${FUZZ_SEED:-0}" -max_len=1024 -len_control=10 -timeout=120 -artifact_prefix="$corpus-" 2>"$log"; then
        echo "$2: $(tail -n 1 "$log")"
    else
        tail -n 60 "$log" >&2
        return 1
    fi
}

fuzz() {
    local corpora=$build/address/corpora
    build_with_address fuzzers
    seed_fuzzers "$corpora"
    export -f run_fuzzer
    echo "${FUZZERS:-$(grep -l '^int LLVMFuzzer' tests/fuzz/*.c | xargs basename -s .c)}" |
        xargs -n1 -P "$jobs" bash -c 'run_fuzzer "$@"' - "$corpora"
}

case ${3:-} in
asan | tsan | oclgrind | fuzz) "$3" ;;
*) sed -n 's/^# //; 2,6p' "$0" >&2 && exit 2 ;;
esac
