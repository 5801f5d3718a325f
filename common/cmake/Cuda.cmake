# Finds the CUDA toolkit, and compiles kernels to PTX that is embedded in the program.
# Only nvcc and the headers are needed: the driver is opened at run time.
include_guard(GLOBAL)

# nvcc reads the host's headers even for a kernel. With _GNU_SOURCE, which g++ defines, glibc 2.41
# declares cospi and 2.43 rsqrt, in forms that clash with CUDA's own. scripts/trials.sh has a copy.
set(GRADUS_NVCC_OPTIONS -ptx -std=c++17 -U_GNU_SOURCE -D_DEFAULT_SOURCE CACHE INTERNAL "")

# Sets GRADUS_NVCC, GRADUS_PTXAS, GRADUS_CUDA_TOOLKIT, GRADUS_CUDA_INCLUDE, and GRADUS_CUDA_ADVICE,
# which is empty if they work. -DGRADUS_NVCC=PATH chooses a toolkit, and -DGRADUS_NVCC=OFF none.
function(gradus_find_cuda)
    set(GRADUS_CUDA_ADVICE "install nvcc 12 or 13; `common/course test 05` does, and needs no GPU"
        CACHE INTERNAL "")
    if(GRADUS_NVCC AND NOT EXISTS "${GRADUS_NVCC}")
        unset(GRADUS_NVCC CACHE)
    endif()
    set(usual /usr/local/cuda)
    if(NOT "$ENV{CUDA_HOME}" STREQUAL "")
        set(usual "")
    endif()
    find_program(GRADUS_NVCC nvcc HINTS ENV CUDA_HOME PATHS ${usual} PATH_SUFFIXES bin
        NO_CMAKE_SYSTEM_PATH)
    if(NOT GRADUS_NVCC)
        return()
    endif()

    execute_process(COMMAND "${GRADUS_NVCC}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(NOT banner MATCHES " V([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12)
        return()
    endif()
    set(version ${CMAKE_MATCH_1})
    get_filename_component(toolkit "${GRADUS_NVCC}" REALPATH)
    get_filename_component(toolkit "${toolkit}/../.." ABSOLUTE)
    set(GRADUS_CUDA_TOOLKIT "${toolkit}" CACHE INTERNAL "")

    # Each toolkit is tried once, and brings its own headers and assembler.
    if(NOT GRADUS_WORKING_NVCC STREQUAL "${GRADUS_NVCC} ${version}")
        unset(GRADUS_CUDA_INCLUDE CACHE)
        unset(GRADUS_PTXAS CACHE)
        file(GLOB targets "${toolkit}/targets/*/include")
        find_path(GRADUS_CUDA_INCLUDE cuda.h HINTS "${toolkit}/include" ${targets})
        find_program(GRADUS_PTXAS ptxas HINTS "${toolkit}/bin")

        set(trial "${GRADUS_TOP_BINARY_DIR}/CMakeFiles/nvcc_trial")
        file(WRITE "${trial}.cu" "__global__ void nothing() {}\n")
        execute_process(COMMAND "${GRADUS_NVCC}" ${GRADUS_NVCC_OPTIONS} -arch=compute_75
                "${trial}.cu" -o "${trial}.ptx"
            RESULT_VARIABLE failed OUTPUT_FILE "${trial}.log" ERROR_FILE "${trial}.log")
        if(failed OR NOT GRADUS_CUDA_INCLUDE)
            set(GRADUS_CUDA_ADVICE
                "${GRADUS_NVCC} needs cuda.h and a g++ that it supports; see ${trial}.log"
                CACHE INTERNAL "")
            unset(GRADUS_WORKING_NVCC CACHE)
            return()
        endif()
        set(GRADUS_WORKING_NVCC "${GRADUS_NVCC} ${version}" CACHE INTERNAL "")
    endif()
    set(GRADUS_CUDA_ADVICE "" CACHE INTERNAL "")
    set_property(GLOBAL PROPERTY GRADUS_NVCC_VERSION ${version})
endfunction()

gradus_find_cuda()
if(NOT GRADUS_CUDA_ADVICE)
    add_library(gradus_package::cuda INTERFACE IMPORTED GLOBAL)
    set_target_properties(gradus_package::cuda PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${GRADUS_CUDA_INCLUDE}")
endif()

# gradus_ptx(<output variable> <file.cu> [ARCH <number>] [SUFFIX <text>] [OPTIONS <word>...])
# compiles a file for sm_75, or for ARCH, and gives the path of its PTX. A SUFFIX keeps two builds of
# one file apart. It searches the folders that the variable
# GRADUS_KERNEL_INCLUDES lists. The lines of the source are recorded, for gpusim's reports.
function(gradus_ptx output source)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCH;SUFFIX" "OPTIONS")
    if(NOT arg_ARCH)
        set(arg_ARCH 75)
    endif()
    if(NOT "-G" IN_LIST arg_OPTIONS)
        list(APPEND arg_OPTIONS -lineinfo)
    endif()
    if(GRADUS_WERROR)
        list(APPEND arg_OPTIONS -Werror all-warnings)
    endif()
    string(REGEX REPLACE "\\.cu$" "" name "${source}")
    string(MAKE_C_IDENTIFIER "${name}" name)
    set(ptx "${CMAKE_CURRENT_BINARY_DIR}/ptx/${name}${arg_SUFFIX}.ptx")
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/ptx")
    gradus_note_search_path("${CMAKE_CURRENT_SOURCE_DIR}" "${source}" "${GRADUS_KERNEL_INCLUDES}")
    list(TRANSFORM GRADUS_KERNEL_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
    add_custom_command(OUTPUT "${ptx}"
        COMMAND $ENV{GRADUS_KERNEL_LAUNCHER} "${GRADUS_NVCC}" ${GRADUS_NVCC_OPTIONS}
            -arch=compute_${arg_ARCH} ${arg_OPTIONS} ${includes} -MD -MF "${ptx}.d"
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${ptx}"
        DEPENDS "${source}" DEPFILE "${ptx}.d" VERBATIM COMMENT "Compiling ${source} to PTX")
    set(${output} "${ptx}" PARENT_SCOPE)
endfunction()

# gradus_embed_kernels(<list variable> <file.cu>... [ARCH <number>] [SUFFIX <text>]) does both. The
# PTX of kernels/gemm/naive.cu is `gr_ptx_gemm_naive`. The folder's GRADUS_PTX property lists all of it.
function(gradus_embed_kernels list)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "ARCH;SUFFIX" "")
    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        gradus_ptx(compiled "${source}" ARCH ${arg_ARCH} SUFFIX ${arg_SUFFIX})
        string(REGEX REPLACE "^kernels/|\\.cu$" "" name "${source}")
        string(MAKE_C_IDENTIFIER "gr_ptx_${name}${arg_SUFFIX}" symbol)
        gradus_embed(${list} ${symbol} "${compiled}")
        set_property(DIRECTORY APPEND PROPERTY GRADUS_PTX "${compiled}")
    endforeach()
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()

if(TARGET gradus_package::cuda)
    add_subdirectory("${GRADUS_ROOT}/common/gpusim" "${GRADUS_TOP_BINARY_DIR}/common/gpusim")
endif()
