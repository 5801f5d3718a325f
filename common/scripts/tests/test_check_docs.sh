#!/usr/bin/env bash
# check_docs.sh passes a right lesson, and names what is wrong with each wrong one.
set -euo pipefail

checker=$(dirname "$0")/check_docs.sh
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree/01-x/src"
printf 'int a[*];\n    int b;\nint c;\n' >"$tree/01-x/src/x.c"
printf '# The tape, at last\n' >"$tree/README.md"

# lesson <status> <expected output> <line>...
lesson() {
    local output status=0
    printf '%s\n' "${@:3}" >"$tree/01-x/README.md"
    output=$(bash "$checker" "$tree") || status=$?
    if [[ $status != "$1" || $output != *"$2"* ]]; then
        echo "wanted status $1 and '$2'; got $status and: $output"
        exit 1
    fi
}

marker='<!-- excerpt: src/x.c -->' fence='```'
lesson 0 '1 excerpts, 2 links, 0 faults' "$marker" "${fence}c" 'int a[*];' '    int b;' "$fence" \
    "[a](src/x.c), \`f[0](x)\`, [b](../README.md#the-tape-at-last), [c](https://example.org)"
lesson 1 'README.md:1: the excerpt is not' "$marker" "$fence" 'int a[*];' 'int c;' "$fence"
lesson 1 'the excerpt is not' "$marker" "$fence" 'int b;' "$fence"
lesson 1 'the excerpt is not' "$marker" "$fence" 'int c' "$fence"
lesson 1 'the excerpt is not' "$marker" "$fence" "$fence"
lesson 1 'there is no file 01-x/src/y.c' '<!-- excerpt: src/y.c -->' "$fence" 'int c;' "$fence"
lesson 1 'no fenced block follows' "$marker" '' "$fence" 'int c;' "$fence"
lesson 1 'ends inside' "$marker" "$fence" 'int c;'
lesson 1 'figures/a.svg leads to no file' '[x](src/x.c) ![a](figures/a.svg)'
lesson 1 'leads to no heading' '[b](../README.md#the-graph)'
