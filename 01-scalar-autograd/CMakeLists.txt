cmake_minimum_required(VERSION 3.20)
project(gradus_scalar_autograd LANGUAGES C)
include(../common/cmake/Gradus.cmake)

gradus_chapter(SOURCES src/dot.c src/scalar_tape.c src/value.c)
gradus_stage(gr_scalar_stage SOURCES stage/scalar_stage.c)
gradus_stage_test()

gradus_example(graph)
gradus_example(square_root)

gradus_test(derivatives)
gradus_test(dot)
gradus_test(stage LINK gradus_01_stage)
gradus_test(tape)

gradus_exercises()
