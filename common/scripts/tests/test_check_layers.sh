#!/usr/bin/env bash
# check_layers.sh passes a tree of layers, and names each fault that is planted in it.
set -euo pipefail

checker=$(dirname "$0")/check_layers.sh
tree=$(mktemp -d --suffix=' with spaces')
trap 'rm -rf "$tree"' EXIT
one=$tree/01-x two=$tree/02-y

# plant <status> <expected output> [<file> <what it includes>]...
plant() {
    local wanted=$1 text=$2 output status=0
    rm -rf "${tree:?}"/*
    mkdir -p "$tree/common/base" "$one"/{src/{a,b,c},kernels/{a,b},include} "$two"/src/{a,b}
    touch "$tree/common/base/base.h" "$one"/{include/x.h,src/{a/a,b/b,c/c}.h} "$two/src/b/b.h" \
        "$one"/kernels/{a/a,b/b}.{cuh,glsl}
    echo '#include "b/b.h"' | tee "$one/src/a/a.c" >"$two/src/a/a.c"
    echo '#include "c/c.h"' >"$one/src/b/b.h"
    echo '#include "base/base.h"' >"$one/src/c/c.h"
    echo '#include "b/b.cuh"' >"$one/kernels/a/a.cu"
    echo '#include "b/b.glsl"' >"$one/kernels/a/a.comp"
    cat >"$tree/paths" <<END
$one/src/a/a.c|$one/src;$tree/common;$one/include
$one/kernels/a/a.cu;$one/kernels/a/a.comp|$one/kernels
$two/src/a/a.c|$two/src;$one/./src/;$tree/common
END
    while (($# > 2)); do
        echo " #  include $4" >>"$tree/$3"
        shift 2
    done
    output=$(bash "$checker" "$tree" "$tree/paths") || status=$?
    if [[ $status != "$wanted" || $output != *"$text"* ]]; then
        echo "wanted status $wanted and '$text'; got $status and: $output"
        exit 1
    fi
}

plant 0 '14 files, 10 of them in this build, 0 faults'
plant 0 '0 faults' 02-y/src/b/b.h '"c/c.h"' 01-x/src/c/c.h '<stdio.h>'
plant 1 'src/b/b.h includes 01-x/src/a/a.h' 01-x/src/b/b.h '"a/a.h"'
plant 1 'src/c/c.h includes 01-x/src/a/a.h' 01-x/src/c/c.h '"../a/a.h" // a circle of three'
plant 1 'include each other' 01-x/src/c/c.h '<x.h>' 01-x/include/x.h '<b/b.h>'
plant 1 'b.cuh includes 01-x/kernels/a/a.cuh' 01-x/kernels/b/b.cuh '"a/a.cuh"'
plant 1 'b.glsl includes 01-x/kernels/a/a.glsl' 01-x/kernels/b/b.glsl '"a/a.glsl"'
plant 1 'unbuilt.cpp includes 01-x/src/a/a.h' 01-x/src/b/unbuilt.cpp '"a/a.h"'
plant 1 'common/ includes a chapter: common/base/base.h' common/base/base.h '<x.h>'
plant 1 'a chapter includes a later one' 01-x/src/c/c.h '"../../../02-y/src/b/b.h"'
# Both chapters have a b/b.h, and the order of the search path decides which one is meant.
plant 1 '02-y/src/a/a.c includes 02-y/src/b/b.h' 02-y/src/b/b.h '"a/a.c"'

: >"$tree/paths"
if bash "$checker" "$tree" "$tree/paths" >/dev/null; then
    echo "a check of nothing passed"
    exit 1
fi
