cmake_minimum_required(VERSION 3.20)
project(gradus_tensors LANGUAGES C)
include(../common/cmake/Gradus.cmake)

gradus_chapter(
    SOURCES
        src/tensor/element.c
        src/tensor/half.c
        src/tensor/host.c
        src/tensor/instruction.c
        src/tensor/pool.c
        src/tensor/ref.c
    DRIVERS gr_ref_driver
)
# A map's integer arithmetic wraps around.
set_source_files_properties(src/tensor/ref.c PROPERTIES COMPILE_OPTIONS -fwrapv)
