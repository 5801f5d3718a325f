#!/usr/bin/env bash
# manual.sh FOLDER requires the manual pages to name exactly the options of the programs there.
set -euo pipefail

pages=$(dirname "$0")/..

options() {
    sed 's/\\-/-/g' | grep -v '^ *curl ' | grep -o -e '--[a-z][a-z-]*' | sort -u
}

all_help() {
    local command
    "$1" --help
    for command in $("$1" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
        grep -q "^\.BI\? \"\?$command\b" "$pages/gradus.1" || echo "--missing-command-$command"
        "$1" "$command" --help
    done
}

diff <(all_help "$1/gradus" | options) <(options <"$pages/gradus.1")
diff <("$1/gradus-compare" --help | options) <(options <"$pages/gradus-compare.1")
