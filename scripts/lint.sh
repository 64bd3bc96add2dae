#!/usr/bin/env bash
# Runs every static check, and fails at the end if any did.
# Usage: scripts/lint.sh BUILD_FOLDER JOBS, from the top of the repository
set -euo pipefail

build=$1
jobs=$2

# Prints the files that match the patterns, committed or new, each ended by a zero byte.
files() {
    local file
    git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -rd '' file; do
        [[ ! -f $file ]] || printf '%s\0' "$file"
    done
}

# Formatting differs between releases, and the sources follow release 14.
llvm_tool() {
    command -v "$1-14" || echo "$1"
}

check_format() {
    files '*.c' '*.h' '*.cl' '*.cu' '*.cpp' '*.hpp' |
        xargs -0r "$(llvm_tool clang-format)" --dry-run --Werror
}

# One file to a process: the analyser's va_list checks go wrong on a process's later files.
check_c() {
    files '*.c' ':!src/gpu/kernels' |
        xargs -0r -n1 -P "$jobs" "$(llvm_tool clang-tidy)" -p "$build" --quiet \
            --extra-arg=-Wno-error --extra-arg=-fno-caret-diagnostics
}

check_python_style() {
    ruff check --quiet . && ruff format --quiet --diff .
}

check_python_types() {
    files '*.py' ':!tests' | xargs -0r mypy --no-error-summary
}

check_links() {
    files '*.md' | xargs -0r scripts/check_links.py
}

check_operator_list() {
    scripts/list_operators.py --check "$build"
}

linters=$build/linters
if ! cmp -s scripts/linters.txt "$linters/installed.txt"; then
    python3 -m venv --clear "$linters"
    "$linters/bin/pip" install --quiet --requirement scripts/linters.txt
    cp scripts/linters.txt "$linters/installed.txt"
fi
PATH=$(realpath "$linters")/bin:$PATH

failed=()
for check in check_links check_operator_list check_format check_python_style check_python_types check_c; do
    echo "${check//_/ }"
    "$check" || failed+=("$check")
done
if ((${#failed[@]} > 0)); then
    echo "Failed: ${failed[*]}" >&2
    exit 1
fi
