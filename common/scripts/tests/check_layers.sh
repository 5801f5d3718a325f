#!/usr/bin/env bash
# check_layers.sh ROOT SEARCH_PATHS fails unless the folders under ROOT form layers: no folder may
# include itself by way of others, common/ no chapter, and a chapter no later one.
# Each line of SEARCH_PATHS is `source;source|folder;folder`: where the build looks for the includes
# of those sources.
set -euo pipefail

root=$1
find "$root"/common "$root"/[0-9][0-9]-* -type d -exec test -e {}/CMakeCache.txt \; -prune -o \
    -type f -print | grep -E '\.(c|cpp|h|inc|cu|cuh|comp|glsl)$' | LC_ALL=C sort |
    awk -v root="$root" -f "$(dirname "$0")/check_layers.awk" - "$2"
