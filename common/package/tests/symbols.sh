#!/usr/bin/env bash
# symbols.sh NM SHARED STATIC holds the shared library to symbols.txt, and the static one to names
# that cannot clash with a program's own.
set -euo pipefail
export LC_ALL=C

nm=$1 list=$(dirname "$0")/../symbols.txt

# A sanitizer adds names of its own.
names() {
    "$nm" --defined-only "$@" | awk 'NF == 3 && $3 !~ /^(__|\.)/ { print $3 }' | sort
}

if ! diff <(grep -v '^#' "$list") <(names --dynamic "$2"); then
    echo "A name after < is gone, which breaks programs. One after > is new: add it to $list."
    exit 1
fi
if names --extern-only "$3" | grep -v '^gr_'; then
    echo "In the static library, those names must start with gr_."
    exit 1
fi
