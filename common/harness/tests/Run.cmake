# What the tests of the two programs share. PROGRAM is the one under test, built on toy_table.c.

# run(<status> [<name=value>...] ARGS <word>...) sets `out` and `err`.
function(run expected)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARGS")
    separate_arguments(emulator UNIX_COMMAND "$ENV{GRADUS_TEST_EMULATOR}")
    execute_process(
        COMMAND "${CMAKE_COMMAND}" -E env ${arg_UNPARSED_ARGUMENTS} ${emulator} "${PROGRAM}" ${arg_ARGS}
        RESULT_VARIABLE status OUTPUT_VARIABLE out ERROR_VARIABLE err)
    if(NOT status STREQUAL expected OR err MATCHES "Sanitizer|runtime error")
        message(FATAL_ERROR "${ARGN}: exit status ${status}, expected ${expected}\n${out}${err}")
    endif()
    set(out "${out}" PARENT_SCOPE)
    set(err "${err}" PARENT_SCOPE)
endfunction()

function(expect text pattern)
    if(NOT text MATCHES "${pattern}")
        message(FATAL_ERROR "'${pattern}' is missing from:\n${text}")
    endif()
endfunction()

function(expect_no text pattern)
    if(text MATCHES "${pattern}")
        message(FATAL_ERROR "'${pattern}' should not be in:\n${text}")
    endif()
endfunction()

# expect_json(GET|TYPE|LENGTH <expected> <key>...) looks into the variable `json`.
function(expect_json question expected)
    string(JSON answer ${question} "${json}" ${ARGN})
    if(NOT answer STREQUAL expected)
        message(FATAL_ERROR "${question} ${ARGN} is '${answer}', not '${expected}', in:\n${json}")
    endif()
endfunction()
