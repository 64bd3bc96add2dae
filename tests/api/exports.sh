#!/bin/sh
# Each library exports the functions that the headers declare, and nothing else.
# Usage: exports.sh INCLUDE_DIRECTORY LIBRARY...
set -eu
export LC_ALL=C

# A declaration runs from DNNL_API to its first parenthesis, perhaps over two lines.
declared=$(find "$1" -name '*.h' -exec grep -hv '^ *\(#\|//\)' {} + | tr '\n' ' ' |
    grep -o 'DNNL_API[^(;]*(' | grep -o '[A-Za-z0-9_]*($' | tr -d '(' | sort -u)
shift
echo "The headers declare $(echo "$declared" | wc -l) functions."

status=0
for library; do
    exported=$(nm -D --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }')
    for name in $(printf '%s\n' "$declared" "$exported" | sort | uniq -u); do
        echo "$name is either declared, or exported by $library, and not both."
        status=1
    done
done
exit $status
