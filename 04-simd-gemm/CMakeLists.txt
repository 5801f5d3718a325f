cmake_minimum_required(VERSION 3.20)
project(gradus_simd_gemm LANGUAGES C)
include(../common/cmake/Gradus.cmake)
gradus_requires(03-tensors)

find_package(Threads REQUIRED)
add_library(gradus_threads INTERFACE)
target_link_libraries(gradus_threads INTERFACE Threads::Threads)

set(gemm_sources
    src/event.c
    src/isa.c
    src/threads.c
    src/gemm/blocked.c
    src/gemm/dots.c
    src/gemm/gemm.c
    src/gemm/pack.c
    src/gemm/sgemm.c
    src/gemm/skinny.c
    src/gemm/tile.c
    src/gemm/weights.c
    kernels/kernel.c
    kernels/neon.c
    kernels/portable.c
    kernels/portable_streams.c
    kernels/weights/neon.c
    kernels/weights/portable.c
    kernels/weights/weight_kernel.c
)

# Only these files may hold wider instructions, and they run only where src/isa.c finds them.
set(isa_kernels "")
set(neon_dot_option -march=armv8.2-a+dotprod)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(avx2_kernels kernels/avx2.c kernels/avx2_dots.c kernels/avx2_streams.c)
    set(avx512_kernels kernels/avx512.c kernels/avx512_dots.c)
    set(isa_kernels ${avx2_kernels} ${avx512_kernels})
    set_source_files_properties(${avx2_kernels} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
    set_source_files_properties(${avx512_kernels} PROPERTIES COMPILE_OPTIONS -mavx512f)
    list(APPEND isa_kernels kernels/weights/avx2.c kernels/weights/avx512.c)
    set_property(SOURCE kernels/weights/avx2.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mf16c)
    set_property(SOURCE kernels/weights/avx512.c PROPERTY COMPILE_OPTIONS
        -mavx512f -mavx512bw -mavx512vnni)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
    list(APPEND gemm_sources kernels/weights/neon_dot.c)
    set_property(SOURCE kernels/weights/neon_dot.c PROPERTY COMPILE_OPTIONS ${neon_dot_option})
endif()

# The back end's loops are compiled once for each instruction set. Integers wrap around, and nobody
# reads the floating-point exception flags, which lets a comparison become a vector mask.
set(cpu_kernels src/cpu/kernels_portable.c)
if("kernels/avx2.c" IN_LIST isa_kernels)
    list(APPEND cpu_kernels src/cpu/kernels_avx2.c src/cpu/kernels_avx512.c)
    set_property(SOURCE src/cpu/kernels_avx2.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mf16c)
    set_property(SOURCE src/cpu/kernels_avx512.c PROPERTY COMPILE_OPTIONS
        -mavx512f -mfma -mf16c -mprefer-vector-width=512)
endif()
set_property(SOURCE ${cpu_kernels} APPEND PROPERTY COMPILE_OPTIONS
    -fopenmp-simd -fwrapv -fno-trapping-math)
set(cpu_sources
    src/cpu/attention/attention.c
    src/cpu/attention/backward.c
    src/cpu/attention/decode.c
    src/cpu/attention/forward.c
    src/cpu/attention/head.c
    src/cpu/attention/tile.c
    src/cpu/cpu.c
    src/cpu/indexed.c
    src/cpu/map.c
    src/cpu/matmul.c
    src/cpu/reduce.c
    src/cpu/slabs.c
    src/cpu/tiles.c
    src/cpu/units.c
    ${cpu_kernels}
)

gradus_chapter(
    SOURCES
        ${gemm_sources}
        ${isa_kernels}
        ${cpu_sources}
    NEEDS 03-tensors
    LINK gradus_threads
    DRIVERS gr_cpu_driver
)
target_include_directories(gradus_04 PUBLIC kernels)

# The ladders are for learning and measuring, so they are part of the stage and not of the library.
gradus_rung_files(rungs src/ladder/rungs.h src/ladder/*.c)
if("kernels/avx2.c" IN_LIST isa_kernels)
    set(avx2_rungs src/quantized_ladder/simd.c src/quantized_ladder/unpack_once.c)
    set_property(SOURCE ${avx2_rungs} PROPERTY COMPILE_OPTIONS -mavx2 -mfma -mf16c)
    list(APPEND rungs ${avx2_rungs})
endif()
gradus_stage(gr_simd_gemm_stage
    SOURCES src/ladder/ladder.c ${rungs} stage/openblas.c stage/stage.c
        src/attention_ladder/composed.c
        src/attention_ladder/head.c
        src/attention_ladder/ladder.c
        src/attention_ladder/online_softmax.c
        src/attention_ladder/tiled.c
        src/attention_ladder/tuned.c
        src/quantized_ladder/decode_blocks.c
        src/quantized_ladder/f32.c
        src/quantized_ladder/integer_dots.c
        src/quantized_ladder/ladder.c
        src/quantized_ladder/tuned.c
    LINK gradus_03_stage
)
gradus_stage_test()
find_library(GRADUS_OPENBLAS_LIBRARY NAMES openblas libopenblas.so.0)
if(GRADUS_TESTS AND NOT GRADUS_OPENBLAS_LIBRARY)
    gradus_missing("the GEMM ladder's baseline" "install OpenBLAS (Debian: libopenblas-dev)")
endif()
set_source_files_properties(stage/openblas.c PROPERTIES
    COMPILE_DEFINITIONS GR_OPENBLAS_PATH="${GRADUS_OPENBLAS_LIBRARY}")

gradus_example(ladder LINK gradus_04_stage ARGS 50)
gradus_example(attention LINK gradus_04_stage ARGS 20)
gradus_example(quantized LINK gradus_04_stage ARGS 5)

# Chapter 03's GPT, from the same source. Linked with this chapter, it runs on `cpu`.
gradus_wants_programs()
if(wanted)
    set(examples "${GRADUS_ROOT}/03-tensors/examples")
    gradus_program(04-char-gpt SOURCES "${examples}/char_gpt.c" "${examples}/corpus.c"
        LINK gradus_data)
    gradus_command_test(example_char_gpt
        COMMAND 04-char-gpt "${examples}/lighthouse.txt" --device cpu --steps 100)
endif()

gradus_test(isa)
# ThreadSanitizer cannot follow threads that start after a fork, and qemu aborts on them.
if(GRADUS_SANITIZE MATCHES thread OR CMAKE_CROSSCOMPILING)
    gradus_test(threads ARGS "*fork*")
else()
    gradus_test(threads)
endif()
gradus_test(gemm SOURCES tests/product.c)
gradus_test(sgemm SOURCES tests/product.c)
gradus_test(ladder SOURCES tests/product.c LINK gradus_04_stage)
include(tests/Cpu.cmake)
include(tests/Kernels.cmake)

gradus_device_tests(cpu SUITES pytorch gpt checkpoint) # Cpu.cmake runs the conformance suite

gradus_exercises(LINK gradus_04_stage)
