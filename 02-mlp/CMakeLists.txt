cmake_minimum_required(VERSION 3.20)
project(gradus_mlp LANGUAGES C)
include(../common/cmake/Gradus.cmake)

gradus_chapter(SOURCES src/mlp.c src/training.c NEEDS 01-scalar-autograd)
gradus_stage(gr_mlp_stage SOURCES stage/mlp_stage.c LINK gradus_01_stage)
gradus_stage_test()

gradus_example(xor)
gradus_example(moons SOURCES examples/two_moons.c)
gradus_example(time_moons SOURCES examples/two_moons.c)

gradus_test(pytorch LINK gradus_fixture)
gradus_test(mlp)
gradus_test(stage LINK gradus_02_stage)
gradus_test(training)

gradus_exercises()
