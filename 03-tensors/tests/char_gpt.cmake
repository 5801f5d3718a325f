# The GPT example as a user meets it.
cmake_minimum_required(VERSION 3.20)
include("${CMAKE_CURRENT_LIST_DIR}/../../common/harness/tests/Run.cmake")

# In this text each character fixes the next, so a model that has learned it can only repeat it.
# It writes past its context, and so has to refill the cache.
string(REPEAT "añ€😀" 40 text)
file(WRITE cycle.txt "${text}")
run(0 ARGS cycle.txt --steps 200 --width 16 --context 4 --write 20)
string(REPEAT "añ€😀" 5 written)
expect("${out}" "^161 characters, 5 different.*\n\n${written}\n$")

run(1 ARGS cycle.txt --steps 1 --width 4 --write 1)
expect("${err}" "not beaten the frequencies")
run(1 ARGS cycle.txt --context 161)
expect("${err}" "'cycle.txt' is too short: it has 161 characters, and --context 161 needs 162")
run(1 ARGS cycle.txt --device abacus)
expect("${err}" "abacus")
run(1 ARGS absent.txt)
expect("${err}" "absent.txt: cannot read it: No such file")
run(1 ARGS .)
expect("${err}" "Is a directory")

run(2)
expect("${err}" "name a text file")
foreach(wrong "--steps;0" "--steps;ten" "--width;6" "--context;1025" --write --fast other.txt)
    run(2 ARGS cycle.txt ${wrong})
endforeach()
run(0 ARGS --help)
expect("${out}" "^Usage: ")
