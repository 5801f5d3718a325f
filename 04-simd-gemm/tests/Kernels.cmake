# Executes every micro-kernel. On x86-64, AVX-512 also runs through SIMDe, and NEON under qemu.
gradus_wants_programs()
if(NOT wanted)
    return()
endif()

function(gradus_skipped_test name advice)
    gradus_command_test(${name} COMMAND sh -c "echo 'skipped: ${advice}' && exit 77")
endfunction()

set(check_sources tests/check_kernels.c tests/check_weights.c tests/product.c)
gradus_program(check_04_kernels SOURCES ${check_sources})
set_target_properties(check_04_kernels PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
gradus_command_test(kernels COMMAND check_04_kernels)
if(NOT "kernels/avx512.c" IN_LIST isa_kernels)
    return()
endif()

find_path(GRADUS_SIMDE_INCLUDE simde/x86/avx512/fmadd.h)
if(GRADUS_SIMDE_INCLUDE)
    # A copy is free of the original's -mavx512f, and the linker prefers it to the library's.
    set(emulated "")
    foreach(kernel ${avx512_kernels} kernels/weights/avx512.c)
        configure_file(${kernel} simde/${kernel} COPYONLY)
        list(APPEND emulated "${CMAKE_CURRENT_BINARY_DIR}/simde/${kernel}")
    endforeach()
    set_source_files_properties(${emulated} PROPERTIES COMPILE_OPTIONS "-O0;-Wno-psabi")
    gradus_program(check_04_avx512 SOURCES ${check_sources} ${emulated})
    target_include_directories(check_04_avx512 SYSTEM PRIVATE tests/simde "${GRADUS_SIMDE_INCLUDE}")
    set_target_properties(check_04_avx512 PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${GRADUS_TOP_BINARY_DIR}/tests")
    gradus_command_test(kernel_avx512 COMMAND check_04_avx512 avx512)
else()
    gradus_skipped_test(kernel_avx512 "install SIMDe (Debian: libsimde-dev)")
endif()

find_program(GRADUS_ARM_COMPILER aarch64-linux-gnu-gcc)
find_program(GRADUS_ARM_EMULATOR NAMES qemu-aarch64 qemu-aarch64-static)
if(GRADUS_ARM_COMPILER)
    # The compiler may be installed without its C library. It then prints the bare name.
    execute_process(COMMAND "${GRADUS_ARM_COMPILER}" -print-file-name=libc.a
        OUTPUT_VARIABLE arm_libc OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(GRADUS_ARM_EMULATOR AND IS_ABSOLUTE "${arm_libc}")
    set(base "${GRADUS_ROOT}/common/base")
    set(backend "${GRADUS_ROOT}/common/backend")
    set(sources ${check_sources} ${gemm_sources}
        "${base}/alloc.c" "${base}/clock.c" "${base}/cores.c" "${base}/error.c" "${base}/random.c"
        "${backend}/half.c" "${backend}/weight_decode.c")
    file(GLOB headers src/*.h src/gemm/*.h kernels/*.h kernels/weights/*.h tests/*.h
        "${base}/*.h" "${backend}/weight_*.h")
    set(compile "${GRADUS_ARM_COMPILER}" -std=c11 -O2 -Wall -Wextra -ffp-contract=off -D_GNU_SOURCE
        -Iinclude -Isrc -Ikernels "-I${GRADUS_ROOT}/common" "-I${base}/include")
    set(program "${CMAKE_CURRENT_BINARY_DIR}/check_04_neon")
    set(objects "")
    foreach(source IN LISTS sources ITEMS kernels/weights/neon_dot.c)
        list(LENGTH objects count)
        list(APPEND objects "${program}_${count}.o")
        set(option "")
        if(source MATCHES neon_dot)
            set(option ${neon_dot_option})
        endif()
        add_custom_command(OUTPUT "${program}_${count}.o" DEPENDS "${source}" ${headers}
            COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${compile} ${option}
                -c "${source}" -o "${program}_${count}.o"
            WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
            COMMENT "Compiling ${source} for arm64" VERBATIM)
    endforeach()
    add_custom_command(OUTPUT "${program}" DEPENDS ${objects}
        COMMAND "${GRADUS_ARM_COMPILER}" ${objects} -static -pthread -lm -o "${program}" VERBATIM)
    add_custom_target(check_04_arm64 ALL DEPENDS "${program}")
    gradus_command_test(kernel_neon COMMAND "${GRADUS_ARM_EMULATOR}" "${program}" neon)
else()
    gradus_skipped_test(kernel_neon
        "install (on Debian) gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user")
endif()
