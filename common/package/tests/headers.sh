#!/usr/bin/env bash
# headers.sh CC CXX FOLDER... compiles each public header alone, twice over, as C and as C++.
set -euo pipefail

cc=$1 cxx=$2
shift 2
if [[ ! -x $cxx ]]; then
    echo "skipped: there is no C++ compiler"
    exit 77
fi
options=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror "${@/#/-I}")
for folder in "$@"; do
    for header in "$folder"/gradus/*.h; do
        line="#include <gradus/${header##*/}>"
        echo "$line"
        "$cc" -std=c11 "${options[@]}" -x c - <<<"$line"$'\n'"$line"
        "$cxx" -std=c++11 "${options[@]}" -x c++ - <<<"$line"$'\n'"$line"
    done
done
