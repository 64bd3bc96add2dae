#!/usr/bin/env bash
# Runs a cmocka program for ctest. cmocka exits with 0 however many tests it skipped. Unless more
# passed than were skipped, this exits with 77, which ctest reports as a skip.
devices=cuda,hip,opencl
if [[ -z ${IS_SLOW_ON_POCL-} || -n ${ANYDNN_TEST_SCALE-} ]]; then
    devices+=,opencl-cpu
fi
export ANYDNN_DEVICES=${ANYDNN_DEVICES-$devices}
# A kernel that does not compile must fail its test.
export ANYDNN_KERNEL_FALLBACK=off

# A group's summary counts its skipped tests, and lists them again.
"$@" 2>&1 | awk '
    { print; fflush() }
    /\[ +OK \]/ { passed++ }
    /\[ +SKIPPED \] [0-9]+ test\(s\)/ { listed += $4; next }
    /\[ +SKIPPED \]/ { if (listed) listed--; else skipped++ }
    END { exit (passed > skipped ? 0 : 77) }'
statuses=("${PIPESTATUS[@]}")
[ "${statuses[0]}" -eq 0 ] || exit 1
exit "${statuses[1]}"
