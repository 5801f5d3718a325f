#!/usr/bin/env bash
# Follows the manual's recipe for a gate in a copy of the tree, and then spoils a kernel's loads.
# Usage: recipe.sh FOLDER, which holds that copy.
set -euo pipefail
cd "$1"

# Once, and after each change that is meant to cost more. Commit the file.
common/course bench 05 --device gpusim:0 --save cuda-baseline.json
# In CI:
common/course bench 05 --device gpusim:0 --baseline cuda-baseline.json

kernel=05-cuda/kernels/gemm/coalesced.cu
cp "$kernel" kernel.before
sed -i 's/threadIdx.y, \(.*\)threadIdx.x;/threadIdx.x, \1threadIdx.y;/' "$kernel"
status=0
common/course bench 05 --device gpusim:0 --baseline cuda-baseline.json >verdict || status=$?
cp kernel.before "$kernel"
grep '^REGRESSION .*/coalesced/.* sectors$' verdict
((status == 1))
