# Examples and tests. A build of one chapter makes that chapter's only, not those of what it needs.

# Sets `wanted` if the folder being configured should make its programs.
macro(gradus_wants_programs)
    set(wanted FALSE)
    if(GRADUS_TESTS AND (GRADUS_TOP_SOURCE_DIR STREQUAL GRADUS_ROOT
                         OR GRADUS_TOP_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR))
        set(wanted TRUE)
    endif()
endmacro()

# gradus_program(<target> SOURCES <file>... [LINK <target>...]) links a program against the chapter
# being configured, with the back ends of that chapter and of those it needs.
function(gradus_program target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    gradus_locate()
    get_property(needs GLOBAL PROPERTY GRADUS_NEEDS_${chapter})
    gradus_backend_table(table ${chapter} ${needs})
    add_executable(${target} ${arg_SOURCES} ${table})
    target_link_libraries(${target} PRIVATE ${arg_LINK} gradus_base)
    if(needs)
        target_link_libraries(${target} PRIVATE gradus_${number})
    endif()
endfunction()

# Sets `kernels`: the shared libraries of the kernels that the chapter being configured stands on.
# Linked first, they leave the static libraries' copies out of a test program.
function(gradus_shared_kernels)
    gradus_locate()
    get_property(needs GLOBAL PROPERTY GRADUS_NEEDS_${chapter})
    list(TRANSFORM needs REPLACE "^(..).+" "gradus_\\1_kernels")
    set(kernels "")
    foreach(library IN LISTS needs)
        if(TARGET ${library})
            list(APPEND kernels -Wl,--no-as-needed ${library})
        endif()
    endforeach()
    set(kernels ${kernels} PARENT_SCOPE)
endfunction()

# Sets `group`: the chapter's number, or the name of the folder in common/.
macro(gradus_group)
    gradus_locate()
    set(group ${chapter})
    if(number MATCHES "^[0-9][0-9]$")
        set(group ${number})
    endif()
endmacro()

# gradus_command_test(<name> [HARDWARE] COMMAND <word>... [ENVIRONMENT <name=value>...]) runs a
# command as the test <group>.<name>. Exit status 77 means skipped, which GRADUS_STRICT counts as
# failed. A HARDWARE test needs a real GPU: it has the label `gpu`, and may always be skipped.
function(gradus_command_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "HARDWARE" "" "COMMAND;ENVIRONMENT")
    gradus_wants_programs()
    if(NOT wanted)
        return()
    endif()
    gradus_group()
    add_test(NAME ${group}.${name} COMMAND ${arg_COMMAND})
    gradus_offer_gpu_test(${group}.${name} ${arg_COMMAND})
    set_tests_properties(${group}.${name} PROPERTIES
        LABELS ${group} TIMEOUT 900 ENVIRONMENT "${arg_ENVIRONMENT}")
    if(arg_HARDWARE)
        set_property(TEST ${group}.${name} APPEND PROPERTY LABELS gpu)
    endif()
    if(arg_HARDWARE OR NOT GRADUS_STRICT)
        set_tests_properties(${group}.${name} PROPERTIES SKIP_RETURN_CODE 77)
    endif()
endfunction()

# Sets <variable> to a folder. With LOCPATH set to that, a test can select the locale "comma".
function(gradus_comma_locale variable)
    set(locales "${GRADUS_TOP_BINARY_DIR}/locales")
    file(MAKE_DIRECTORY "${locales}")
    execute_process(COMMAND localedef -c -f ./comma.charmap -i ./comma.locale "${locales}/comma"
        WORKING_DIRECTORY "${GRADUS_ROOT}/common/base/tests" OUTPUT_QUIET ERROR_QUIET)
    set(${variable} "${locales}" PARENT_SCOPE)
endfunction()

# gradus_slow_tests([REPEATED] <name>...) labels tests of this folder as slow: only `course test --all`
# runs them, and it starts them first. CI runs them in one build, and labels them `once`, unless they are
# REPEATED under the sanitizers: for code that no other test reaches, or if a warm cache makes them quick.
function(gradus_slow_tests)
    cmake_parse_arguments(PARSE_ARGV 0 arg "REPEATED" "" "")
    gradus_group()
    set(labels slow)
    if(NOT arg_REPEATED)
        list(APPEND labels once)
    endif()
    foreach(name IN LISTS arg_UNPARSED_ARGUMENTS)
        if(TEST ${group}.${name})
            set_property(TEST ${group}.${name} APPEND PROPERTY LABELS ${labels})
            set_property(TEST ${group}.${name} PROPERTY COST 100)
        endif()
    endforeach()
endfunction()

# gradus_test_program(<name> [SOURCES <file>...] [LINK <target>...]) builds tests/test_<name>.c with
# cmocka as test_<group>_<name>. GR_SOURCE_DIR is the chapter's folder.
function(gradus_test_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
    gradus_wants_programs()
    if(NOT wanted OR NOT TARGET gradus_package::cmocka)
        return()
    endif()
    gradus_group()
    set(target test_${group}_${name})
    gradus_shared_kernels()
    gradus_program(${target} SOURCES tests/test_${name}.c ${arg_SOURCES}
        LINK ${kernels} ${arg_LINK} gradus_testing)
    target_compile_definitions(${target} PRIVATE GR_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
    set_target_properties(${target} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
endfunction()

# gradus_test(<name> [SOURCES <file>...] [LINK <target>...] [ARGS <word>...]
#             [ENVIRONMENT <name=value>...])
# builds that program, and runs it.
function(gradus_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;ARGS;ENVIRONMENT")
    gradus_test_program(${name} SOURCES ${arg_SOURCES} LINK ${arg_LINK})
    gradus_group()
    set(target test_${group}_${name})
    if(TARGET ${target})
        gradus_command_test(${name} COMMAND ${target} ${arg_ARGS} ENVIRONMENT ${arg_ENVIRONMENT})
    endif()
endfunction()

# gradus_example(<name> [SOURCES <file>...] [LINK <target>...] [ARGS <word>...]) builds
# examples/<name>.c as bin/NN-<name>. An example exits 1 if it misses its goal, so it is a test too.
function(gradus_example name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;ARGS")
    gradus_wants_programs()
    if(NOT wanted)
        return()
    endif()
    gradus_locate()
    string(REPLACE "_" "-" target "${number}-${name}")
    gradus_program(${target} SOURCES examples/${name}.c ${arg_SOURCES} LINK ${arg_LINK})
    gradus_command_test(example_${name} COMMAND ${target} ${arg_ARGS})
endfunction()
