#!/usr/bin/env bash
# own_rungs.sh TREE adds a rung to each ladder of a copy of the course, by one file and one line.
# The benchmarks must time it, and the tests must fail once it is spoiled.
set -euo pipefail
cd "$1"
unset KERNEL_CACHE_DIR GRADUS_BUILD_DIR

# try_rung <chapter> <device> <list> <line> <the naive rung's file>
try_rung() {
    local build=build-${1:0:2} list=$1/$3 file=$1/${5/naive/mine} status=0
    sed 's/_naive/_mine/' "$1/$5" >"$file"
    sed -i "1i $4" "$list"
    common/course bench "$1" --device "$2" --filter /mine/32/ --rounds 1 >"$build/mine.log"
    grep "^gemm/$1/$2/mine/32" "$build/mine.log"

    sed -i 's/sum += /sum -= /' "$file"
    cmake --build "$build" --target "check_${1:0:2}_stage" >"$build/mine.log"
    "$build/tests/check_${1:0:2}_stage" "$2" gemm >"$build/mine.log" || status=$?
    grep 'FAILED.*rung mine' "$build/mine.log"
    ((status == 1))
    sed -i 1d "$list"
    rm "$file"
}

try_rung 04-simd-gemm cpu src/ladder/rungs.h 'RUNG("mine", mine, 512)' src/ladder/naive.c
try_rung 05-cuda gpusim:0 src/ladder/gemm_rungs.h 'RUNG("mine", mine, 32, 32, 32)' kernels/gemm/naive.cu
try_rung 06-vulkan vulkan:0 src/ladder/vulkan_gemm_rungs.h 'RUNG("mine", mine, 16, 16)' kernels/gemm/naive.comp
