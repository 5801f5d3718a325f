# gradus-bench as a user meets it.
cmake_minimum_required(VERSION 3.20)
include("${CMAKE_CURRENT_LIST_DIR}/Run.cmake")
set(briefly --benchmark_min_time=0)

run(0 ARGS --benchmark_list_tests)
expect("${out}" "^gradient/01-first/cpu/.*gemm/03-toy/cpu/dot/64/.*mlp/03-toy/cpu/adamw/784-256-10/")
expect_no("${out}" "dot/128|gpu:0|mlp/01-first|sim:0/sgd/784")
expect("${err}" "skipping 02-absent.*skipping 04-emulated on gpu:0")

run(0 ARGS ${briefly} --device cpu --benchmark_filter=03-toy.*/32/ --benchmark_format=json)
set(json "${out}")
expect_json(LENGTH 1 benchmarks)
expect_json(TYPE NUMBER benchmarks 0 FLOP/s)

run(0 ARGS ${briefly} --device=sim:0 --benchmark_filter=gemm)
expect("${out}" "gemm/04-emulated/sim:0/dot/32[^\n]* emulated\n")
expect_no("${out}" "/cpu/|FLOP")

# A wrong kernel or trainer fails, and gets no time.
foreach(fault "writes NaN" "writes nothing" "one too many")
    run(1 "TOY_FAULT=${fault}" ARGS ${briefly} --benchmark_filter=gemm)
    expect("${out}" "gemm/03-toy/cpu/dot/32[^\n]*ERROR")
    expect_no("${out}" " us |FLOP")
endforeach()
run(1 "TOY_FAULT=no update" ARGS ${briefly} --benchmark_filter=2-16-16-2)
expect_no("${out}" " us |FLOP")

run(1 ARGS --device tpu)
expect("${err}" "no stage can run on 'tpu'.*: cpu sim:0\n")
run(1 ARGS --device gpu:0)
expect("${err}" "there is no card")
run(1 ARGS --benchmark_filter=nothing)
run(1 ARGS --strict)
run(2 ARGS --fast)
run(2 ARGS --device)
run(0 ARGS --help)
expect("${out}" "^Usage: ")
