#!/usr/bin/env bash
# The checks of docs/reliability.md that need an NVIDIA card, side by side. They want 16 cores,
# 64 GiB on the card and 32 GiB on the host. Each is stopped after 280 seconds.
# Usage: scripts/check_card.sh [BUILD_FOLDER], from the repository's top, once the tests are built
set -uo pipefail

build=${1:-build}
logs=$(mktemp -d)
export ANYDNN_DEVICES=cuda ANYDNN_TEST_ENGINES=gpu OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive
declare -A checks

# Usage: start NAME COMMAND...
start() {
    timeout 280 env "${@:2}" >"$logs/$1" 2>&1 &
    checks[$1]=$!
}

for name in api attention attention_extremes cases backward_cases normalization_cases gaps recording scratch \
    extreme_values extreme_terms long_reductions long_sums finite_differences; do
    start "$name" tests/verdict.sh "$build/tests/test_$name"
done
start huge ANYDNN_TEST_HUGE=1 tests/verdict.sh "$build/tests/test_huge"
start soak tests/safety/watch_card_memory.sh "$build/tests/test_soak"
for shard in 0 1 2; do
    start "hard_problems_$shard" ANYDNN_TEST_SHARD="$shard/3" \
        tests/verdict.sh "$build/tests/test_hard_problems"
done

sanitizer=(compute-sanitizer --error-exitcode 1 --tool)
small_kernels=("$build/anydnn" check --engine=gpu --batch=tests/safety/small_kernels.batch)
for tool in memcheck racecheck; do
    start "$tool" "${sanitizer[@]}" "$tool" "${small_kernels[@]}" --batch=tests/cuda/sanitized.batch
done
# Mapping new memory copies bytes that nothing has written, so only the kernels' reads are checked.
start initcheck "${sanitizer[@]}" initcheck --check-api-memory-access no "${small_kernels[@]}"
for family in matmul convolution attention; do
    start "memcheck_$family" ANYDNN_TEST_CASE="tiled_$family" ANYDNN_TEST_SCALE=0.1 \
        tests/verdict.sh "${sanitizer[@]}" memcheck "$build/tests/test_engines"
done

failed=0
for name in "${!checks[@]}"; do
    wait "${checks[$name]}"
    case $? in
    0) echo "passed: $name" ;;
    77) echo "found no card: $name" && failed=1 ;;
    124) echo "ran out of time: $name" && failed=1 ;;
    *) echo "failed: $name" && tail -n 30 "$logs/$name" && failed=1 ;;
    esac
done
echo "The logs are in $logs"
exit $failed
