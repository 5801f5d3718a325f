#!/usr/bin/env bash
# symbols.sh NM SHARED STATIC holds the shared library to symbols.txt, and the static one to names
# that cannot clash with a program's own.
set -euo pipefail
export LC_ALL=C

nm=$1 list=$(dirname "$0")/../symbols.txt changelog=$(dirname "$0")/../../docs/changelog.md

# A sanitizer adds names of its own.
names() {
    "$nm" --defined-only "$@" | awk 'NF == 3 && $3 !~ /^(__|\.)/ { print $3 }' | sort
}

listed=$(grep -v '^#' "$list") exported=$(names --dynamic "$2")
upgrading=$(sed -n '/^## Upgrading/,/^## /p' "$changelog")

for name in $(comm -23 <(echo "$listed") <(echo "$exported")); do
    if ! grep -q "^|[^|]*\`$name\` is removed[^|]*| *[^ |]" <<<"$upgrading"; then
        echo "$name is gone, which breaks programs, and $changelog has no upgrade step for it."
        exit 1
    fi
done
if comm -13 <(echo "$listed") <(echo "$exported") | grep .; then
    echo "Those names are new: add them to $list."
    exit 1
fi
if names --extern-only "$3" | grep -v '^gr_'; then
    echo "In the static library, those names must start with gr_."
    exit 1
fi
