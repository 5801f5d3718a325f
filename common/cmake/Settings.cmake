# Options, compiler flags and output folders.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${GRADUS_TOP_SOURCE_DIR}" top_level)

option(GRADUS_TESTS "Build the tests, examples and benchmarks" ${top_level})
option(GRADUS_STRICT "Fail where a chapter, a target or a test would be skipped" OFF)
option(GRADUS_WERROR "Treat compiler warnings as errors" OFF)
set(GRADUS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(GRADUS_FUZZ "" CACHE STRING "With clang: for how many seconds libFuzzer runs each fuzz test")
option(GRADUS_INSTALL "Make the rules for cmake --install and CPack" ${top_level})

if(top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/lib")

add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
# A product and a sum are fused only where a kernel asks, so that gcc and clang round alike.
add_compile_options(-ffp-contract=off -fno-math-errno)
# For arm64, gcc 12 crashes as it vectorizes a loop that keeps the largest float in a double.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 AND CMAKE_C_COMPILER_ID STREQUAL GNU
   AND CMAKE_C_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-fno-builtin-fmax -fno-builtin-fmin)
endif()

if(GRADUS_WERROR)
    add_compile_options(-Werror)
endif()
if(GRADUS_SANITIZE)
    add_compile_options(-fsanitize=${GRADUS_SANITIZE} -fno-sanitize-recover=all
        -fno-omit-frame-pointer $<$<NOT:$<CONFIG:Debug>>:-g>)
    add_link_options(-fsanitize=${GRADUS_SANITIZE})
endif()
if(GRADUS_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(GRADUS_TESTS)
    enable_testing()
endif()
