#!/usr/bin/env bash
# Runs the soak on an NVIDIA card, and fails if it holds more of the card's memory after any round
# than after the first.
# Usage: tests/safety/watch_card_memory.sh PATH/test_soak
set -uo pipefail

held_mib() {
    nvidia-smi --query-compute-apps=process_name,used_memory --format=csv,noheader,nounits |
        sed -n 's/.*test_soak, //p'
}

watch_rounds() {
    local line held first='' has_grown=0
    while read -r line; do
        # After the last round, the process may be gone.
        if [[ $line == After* ]] && held=$(held_mib) && [[ $held ]]; then
            line+=", $held MiB on the card"
            ((held <= ${first:=$held})) || has_grown=1
        fi
        echo "$line"
    done
    [[ $first ]] || echo "nvidia-smi does not list the soak"
    [[ $first ]] && ((!has_grown))
}

ANYDNN_TEST_SOAK=1 "$1" | watch_rounds
