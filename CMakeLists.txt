# Builds every chapter that is present. `cmake -S <chapter>` builds one alone.
cmake_minimum_required(VERSION 3.20)
project(gradus VERSION 0.1.0 LANGUAGES C)
include(common/cmake/Gradus.cmake)

file(GLOB chapters RELATIVE "${GRADUS_ROOT}" CONFIGURE_DEPENDS "${GRADUS_ROOT}/0[1-9]-*")
gradus_needs(${chapters})
