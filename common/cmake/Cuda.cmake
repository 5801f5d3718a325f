# Finds the CUDA toolkit, and compiles kernels to PTX that is embedded in the program.
# Only nvcc and the headers are needed: the driver is opened at run time.
include_guard(GLOBAL)

find_program(GRADUS_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
    PATHS /usr/local/cuda)
set(GRADUS_CUDA_ADVICE "install nvcc 12 or 13; `common/course test 05` does, and needs no GPU"
    CACHE INTERNAL "")

if(GRADUS_NVCC)
    get_filename_component(toolkit "${GRADUS_NVCC}" REALPATH)
    get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
    file(GLOB targets "${toolkit}/targets/*/include")
    find_path(GRADUS_CUDA_INCLUDE cuda.h HINTS "${toolkit}/include" ${targets})
    find_program(GRADUS_PTXAS ptxas HINTS "${toolkit}/bin")
    execute_process(COMMAND "${GRADUS_NVCC}" --version OUTPUT_VARIABLE banner)
    if(banner MATCHES " V([0-9.]+)")
        set_property(GLOBAL PROPERTY GRADUS_NVCC_VERSION ${CMAKE_MATCH_1})
    endif()
endif()
if(GRADUS_NVCC AND GRADUS_CUDA_INCLUDE)
    add_library(gradus_package::cuda INTERFACE IMPORTED GLOBAL)
    set_target_properties(gradus_package::cuda PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${GRADUS_CUDA_INCLUDE}")
endif()

# gradus_ptx(<output variable> <file.cu> [ARCH <number>] [OPTIONS <word>...]) compiles a file for
# sm_75, or for ARCH, and gives the path of its PTX. It searches the folders that the variable
# GRADUS_KERNEL_INCLUDES lists. The lines of the source are recorded, for gpusim's reports.
function(gradus_ptx output source)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCH" "OPTIONS")
    if(NOT arg_ARCH)
        set(arg_ARCH 75)
    endif()
    if(GRADUS_WERROR)
        list(APPEND arg_OPTIONS -Werror all-warnings)
    endif()
    string(REGEX REPLACE "\\.cu$" "" name "${source}")
    string(MAKE_C_IDENTIFIER "${name}" name)
    set(ptx "${CMAKE_CURRENT_BINARY_DIR}/ptx/${name}.ptx")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/ptx")
    list(TRANSFORM GRADUS_KERNEL_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
    add_custom_command(OUTPUT "${ptx}"
        COMMAND "${GRADUS_NVCC}" -ptx -std=c++17 -lineinfo -arch=compute_${arg_ARCH} ${arg_OPTIONS}
            ${includes} -MD -MF "${ptx}.d"
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${ptx}"
        DEPENDS "${source}" DEPFILE "${ptx}.d" VERBATIM COMMENT "Compiling ${source} to PTX")
    set(${output} "${ptx}" PARENT_SCOPE)
endfunction()

# gradus_embed(<list variable> <symbol> <file>) appends to the list a C source that holds the file as
# `const unsigned char <symbol>[]`, followed by a zero, and `const size_t <symbol>_size`.
function(gradus_embed list symbol file)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c")
    add_custom_command(OUTPUT "${source}"
        COMMAND "${CMAKE_COMMAND}" "-DINPUT=${file}" "-DOUTPUT=${source}" -DSYMBOL=${symbol}
            -P "${GRADUS_ROOT}/common/cmake/Embed.cmake"
        DEPENDS "${file}" "${GRADUS_ROOT}/common/cmake/Embed.cmake" VERBATIM)
    set(${list} ${${list}} "${source}" PARENT_SCOPE)
endfunction()

# gradus_embed_kernels(<list variable> <file.cu>... [ARCH <number>]) does both. The PTX of
# kernels/gemm/naive.cu is `gr_ptx_gemm_naive`. The folder's GRADUS_PTX property lists all of it.
function(gradus_embed_kernels list)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "ARCH" "")
    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        gradus_ptx(compiled "${source}" ARCH ${arg_ARCH})
        string(REGEX REPLACE "^kernels/|\\.cu$" "" name "${source}")
        string(MAKE_C_IDENTIFIER "gr_ptx_${name}" symbol)
        gradus_embed(${list} ${symbol} "${compiled}")
        set_property(DIRECTORY APPEND PROPERTY GRADUS_PTX "${compiled}")
    endforeach()
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()

if(TARGET gradus_package::cuda)
    add_subdirectory("${GRADUS_ROOT}/common/gpusim" "${GRADUS_TOP_BINARY_DIR}/common/gpusim")
endif()
