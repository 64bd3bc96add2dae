#!/usr/bin/env bash
# Runs a cmocka program for ctest. cmocka exits with 0 when it skipped every test; this exits
# with 77, which ctest reports as a skip.
export ANYDNN_DEVICES=${ANYDNN_DEVICES-cuda,hip,opencl,opencl-cpu}

"$@" 2>&1 | awk '{ print; fflush() } /\[ +OK \]/ { passed = 1 } END { exit passed ? 0 : 77 }'
statuses=("${PIPESTATUS[@]}")
[ "${statuses[0]}" -eq 0 ] || exit 1
exit "${statuses[1]}"
