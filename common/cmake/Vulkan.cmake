# Finds the Vulkan headers and glslc, compiles shaders to SPIR-V that is embedded in the program, and
# runs tests on lavapipe. The loader is opened at run time, so nothing is linked.
include_guard(GLOBAL)

set(user_cache "$ENV{XDG_CACHE_HOME}")
if(NOT user_cache)
    set(user_cache "$ENV{HOME}/.cache")
endif()
set(GRADUS_LAVAPIPE "${user_cache}/gradus/lavapipe" CACHE PATH
    "A conda environment with the packages of common/scripts/lavapipe.txt")

find_program(GRADUS_GLSLC glslc HINTS ENV VULKAN_SDK PATHS "${GRADUS_LAVAPIPE}" PATH_SUFFIXES bin)
find_path(GRADUS_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATHS "${GRADUS_LAVAPIPE}"
    PATH_SUFFIXES include)
set(GRADUS_VULKAN_ADVICE "install glslc and the Vulkan 1.3 headers (Debian: glslc libvulkan-dev)"
    CACHE INTERNAL "")

if(GRADUS_GLSLC AND GRADUS_VULKAN_INCLUDE)
    add_library(gradus_package::vulkan INTERFACE IMPORTED GLOBAL)
    set_target_properties(gradus_package::vulkan PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${GRADUS_VULKAN_INCLUDE}"
        INTERFACE_COMPILE_DEFINITIONS VK_NO_PROTOTYPES)
    if(GRADUS_SANITIZE MATCHES "address|leak")
        set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
        set_target_properties(gradus_package::vulkan PROPERTIES
            INTERFACE_SOURCES "$<${is_program}:${GRADUS_ROOT}/common/base/driver_leaks.c>")
    endif()
endif()

# gradus_find_glslc_with(<output variable> <extension>) gives GRADUS_GLSLC if that knows a GLSL
# extension, or else the newer lavapipe's if that does, or else nothing.
function(gradus_find_glslc_with output extension)
    set(trial "${GRADUS_TOP_BINARY_DIR}/CMakeFiles/${extension}.comp")
    file(WRITE "${trial}" "#version 460\n#extension ${extension} : require\nvoid main() {}\n")
    set(${output} "" PARENT_SCOPE)
    foreach(glslc IN ITEMS "${GRADUS_GLSLC}" "${GRADUS_LAVAPIPE}/bin/glslc")
        execute_process(COMMAND "${glslc}" --target-env=vulkan1.3 "${trial}" -o "${trial}.spv"
            RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
        if(NOT failed)
            set(${output} "${glslc}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
endfunction()

# gradus_embed_shaders(<list variable> <file.comp>...) appends C sources to the list. The SPIR-V of
# kernels/gemm/naive.comp is `gr_spirv_gemm_naive`, and with FAR defined, `gr_spirv_gemm_naive_far`.
# Includes are looked for in the folders that the variable GRADUS_SHADER_INCLUDES lists.
function(gradus_embed_shaders list)
    gradus_note_search_path("${CMAKE_CURRENT_SOURCE_DIR}" "${ARGN}" "${GRADUS_SHADER_INCLUDES}")
    list(TRANSFORM GRADUS_SHADER_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/spirv")
    foreach(shader IN LISTS ARGN)
        string(REGEX REPLACE "^kernels/|\\.comp$" "" name "${shader}")
        string(MAKE_C_IDENTIFIER "${name}" name)
        foreach(variant IN ITEMS "" _far)
            set(binary "${CMAKE_CURRENT_BINARY_DIR}/spirv/${name}${variant}.spv")
            set(options --target-env=vulkan1.3 -O -Werror ${includes})
            if(variant)
                list(APPEND options -DFAR)
            endif()
            add_custom_command(OUTPUT "${binary}"
                COMMAND $ENV{GRADUS_KERNEL_LAUNCHER} "${GRADUS_GLSLC}" ${options}
                    -MD -MF "${binary}.d" "${CMAKE_CURRENT_SOURCE_DIR}/${shader}" -o "${binary}"
                DEPENDS "${shader}" DEPFILE "${binary}.d" VERBATIM
                COMMENT "Compiling ${shader} to ${name}${variant}.spv")
            gradus_embed(${list} gr_spirv_${name}${variant} "${binary}")
        endforeach()
    endforeach()
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# Sets `settings`, the environment of a configuration, or else `absence`, the reason why it is not
# there. `obtainable` says whether `course` could install it.
function(gradus_lavapipe_settings configuration)
    set(settings GRADUS_VULKAN_VALIDATE=1 NODEVICE_SELECT=1)
    set(obtainable TRUE)
    if(configuration STREQUAL system)
        set(prefixes /usr/local /usr)
        set(absence "install lavapipe and the validation layer")
        string(APPEND absence " (Debian: mesa-vulkan-drivers vulkan-validationlayers)")
    else()
        set(prefixes "${GRADUS_LAVAPIPE}")
        set(absence "with micromamba or conda on the PATH, `course test 06` installs this lavapipe")
        find_program(GRADUS_CONDA NAMES micromamba mamba conda NO_CMAKE_SYSTEM_PATH)
        if(NOT GRADUS_CONDA)
            set(obtainable FALSE)
        endif()
        string(REPLACE subgroup "" size ${configuration})
        math(EXPR bits "32 * ${size}")
        # Most shaders of a test run once, so LLVM's optimizing would cost more than it saves.
        list(APPEND settings LP_NATIVE_VECTOR_WIDTH=${bits} GRADUS_EXPECTED_SUBGROUP=${size} GALLIVM_PERF=nopt
            "LD_LIBRARY_PATH=${GRADUS_LAVAPIPE}/lib"
            "VK_LAYER_PATH=${GRADUS_LAVAPIPE}/share/vulkan/explicit_layer.d")
    endif()

    foreach(prefix IN LISTS prefixes)
        set(shared "${prefix}/share/vulkan")
        foreach(driver IN ITEMS lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json)
            set(driver "${shared}/icd.d/${driver}")
            if(absence AND EXISTS "${driver}"
               AND EXISTS "${shared}/explicit_layer.d/VkLayer_khronos_validation.json")
                list(APPEND settings "VK_DRIVER_FILES=${driver}" "VK_ICD_FILENAMES=${driver}")
                set(absence "")
            endif()
        endforeach()
    endforeach()
    foreach(result IN ITEMS settings absence obtainable)
        set(${result} "${${result}}" PARENT_SCOPE)
    endforeach()
endfunction()

# gradus_vulkan_test(<name> COMMAND <word>... [ENVIRONMENT <name=value>...] [ONCE]) runs a command
# with one lavapipe as vulkan:0, with that lavapipe's own loader and validation layer, and with
# GRADUS_VULKAN_VALIDATE=1. It makes a test for each configuration:
#   NN.<name>_system            the system's lavapipe
#   NN.<name>_subgroup4, 8, 16  conda-forge's newer one at that subgroup size, labelled slow
# With ONCE it makes only NN.<name>, on the newer one at size 8, or else on the system's. A
# configuration that is absent is skipped. If the command's first word is test_NN_<x> and there is
# no such target yet, it is built from tests/test_<x>.c, with any SOURCES and LINK, as gradus_test
# would build it. A run on a real GPU is registered apart, with gradus_command_test:
#   gradus_vulkan_test(memory COMMAND test_06_memory vulkan:0 LINK gradus_06_ladders)
#   gradus_command_test(memory_vulkan HARDWARE COMMAND test_06_memory vulkan:0)
function(gradus_vulkan_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "ONCE" "" "COMMAND;ENVIRONMENT;SOURCES;LINK")
    gradus_group()
    list(GET arg_COMMAND 0 program)
    if(program MATCHES "^test_${group}_(.+)" AND NOT TARGET ${program})
        gradus_test_program(${CMAKE_MATCH_1} SOURCES ${arg_SOURCES} LINK ${arg_LINK})
        if(NOT TARGET ${program})
            return()
        endif()
    endif()

    set(configurations system subgroup4 subgroup8 subgroup16)
    if(arg_ONCE)
        gradus_lavapipe_settings(subgroup8)
        set(configurations subgroup8)
        if(absence)
            set(configurations system)
        endif()
    endif()
    foreach(configuration IN LISTS configurations)
        set(test ${name}_${configuration})
        if(arg_ONCE)
            set(test ${name})
        endif()
        gradus_lavapipe_settings(${configuration})
        if(absence)
            gradus_command_test(${test} COMMAND sh -c [[echo "skipped: $0" && exit 77]] "${absence}")
            if(NOT obtainable AND TEST ${group}.${test})
                set_tests_properties(${group}.${test} PROPERTIES SKIP_RETURN_CODE 77)
            endif()
        else()
            gradus_command_test(${test} COMMAND ${arg_COMMAND}
                ENVIRONMENT ${settings} ${arg_ENVIRONMENT})
        endif()
        if(NOT arg_ONCE AND NOT configuration STREQUAL system)
            gradus_slow_tests(${test})
        endif()
    endforeach()
endfunction()

# gradus_vulkan_device_tests([SUITES <suite>...] [SUFFIX <text>] [ENVIRONMENT <name=value>...] [ONCE])
# does that for gradus_device_tests's suites on vulkan:0, with the names <suite><text>. For a real
# GPU, add gradus_device_tests(vulkan:0 SUFFIX _vulkan HARDWARE).
function(gradus_vulkan_device_tests)
    cmake_parse_arguments(PARSE_ARGV 0 arg "ONCE" "SUFFIX" "SUITES;ENVIRONMENT")
    set(once "")
    if(arg_ONCE)
        set(once ONCE)
    endif()
    gradus_group()
    gradus_suite_programs(suites ${arg_SUITES})
    foreach(suite IN LISTS suites)
        gradus_vulkan_test(${suite}${arg_SUFFIX} ${once} COMMAND test_${group}_${suite} vulkan:0
            ENVIRONMENT ${arg_ENVIRONMENT})
    endforeach()
endfunction()
