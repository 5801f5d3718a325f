# gradus-compare as a user meets it.
cmake_minimum_required(VERSION 3.20)
include("${CMAKE_CURRENT_LIST_DIR}/Run.cmake")
file(REMOVE result.json)

# Every kind of row, and the final training on the last that is not emulated.
run(0 ARGS --epochs 3 --json result.json)
expect("${out}" "01-first +cpu +24.704082 [^\n]*gradient workload")
expect("${out}" "02-absent +- +skipped: install \"it\"")
expect("${out}" "04-emulated +gpu:0 +skipped: there is no card")
expect("${out}" "04-emulated +sim:0 [^\n]* emulated\n")
expect("${out}" "Training 03-toy on cpu with AdamW.*epoch 3/3.*test accuracy [89][0-9]")
file(READ result.json json)
expect_json(LENGTH 5 stages)
expect_json(GET skipped stages 1 status)
expect_json(GET "install \"it\"" stages 1 reason)
expect_json(GET ok stages 2 status)
expect_json(GET OFF stages 2 emulated)
expect_json(LENGTH 3 stages 2 losses)
expect_json(TYPE NUMBER stages 2 max_error)
expect_json(TYPE NUMBER stages 2 step_ms)
expect_json(TYPE NULL stages 2 speedup) # the row before it did other work
expect_json(GET ON stages 4 emulated)
expect_json(TYPE NULL stages 4 speedup)
expect_json(GET cpu final device)
expect_json(LENGTH 3 final epoch_seconds)
expect_json(TYPE NUMBER final test_accuracy)

# A wrong trainer fails, and gets no time.
run(1 "TOY_FAULT=no bias gradient" ARGS --json result.json)
expect("${out}" "03-toy +cpu +failed: SGD step 1: gradient of layer 0's bias")
expect_no("${out}" " ms|accuracy")
expect("${err}" "03-toy failed on cpu")
file(READ result.json json)
expect_json(GET failed stages 2 status)
expect_json(TYPE STRING stages 2 reason)
expect_json(TYPE NULL stages 2 step_ms)
expect_json(TYPE NULL final)

run(1 "TOY_FAULT=no bias correction" ARGS --epochs 1)
expect("${err}" "training 03-toy on cpu: AdamW step 2")
expect_no("${out}" "epoch")

# Builds of the first chapters.
run(0 TOY_LACKS=adamw ARGS --epochs=1)
expect("${out}" "with SGD.*test accuracy")
run(0 TOY_LACKS=mlp ARGS --json result.json)
expect("${out}" "03-toy [^\n]*[0-9]x .*Nothing to train")
file(READ result.json json)
expect_json(TYPE NULL final)

run(1 TOY_LACKS=mlp ARGS --strict)
expect("${err}" "02-absent was skipped")

# Paths are tried before any work, and an earlier result survives.
run(1 ARGS --json no-such-folder/result.json)
expect("${out}${err}" "^gradus-compare: [^\n]*no-such-folder/result.json")
run(1 ARGS --data no-such-folder --json result.json)
expect("${out}${err}" "^gradus-compare: no-such-folder: No such file")
file(READ result.json json)
expect_json(LENGTH 5 stages)

# Only an earlier result is replaced unasked.
file(WRITE notes.json "{\"mine\": 1}")
run(1 ARGS --json notes.json)
expect("${out}${err}" "^gradus-compare: notes.json exists, .*--overwrite")
file(READ notes.json json)
expect_json(GET 1 mine)
run(0 ARGS --epochs 0 --json notes.json --overwrite)
file(READ notes.json json)
expect_json(LENGTH 5 stages)

run(0 ARGS --help)
expect("${out}" "^Usage: ")
foreach(words "--epochs;-1" "--epochs;2x" "--epochs;99999999999" --epochs --data= --fast stray)
    run(2 ARGS ${words})
    expect("${out}${err}" "^gradus-compare: .*--help")
endforeach()

# A spare device gets no row, whether it is there or not.
run(0 TOY_GPU=1 ARGS --epochs 0)
expect("${out}" "04-gpu +card:0 ")
expect_no("${out}" "card:1|sim:0")
