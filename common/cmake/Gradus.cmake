# The entry point that every chapter includes. The first inclusion sets up the build and common/.
include_guard(GLOBAL)

set(GRADUS_VERSION 0.1.0)
get_filename_component(GRADUS_ROOT "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(GRADUS_TOP_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
set(GRADUS_TOP_BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}")

include("${CMAKE_CURRENT_LIST_DIR}/Settings.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Packages.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Tables.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Chapter.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Programs.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GpuCheck.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Library.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SearchPaths.cmake")

foreach(part base fuzz backend gpu data harness exercises peers scripts)
    add_subdirectory("${GRADUS_ROOT}/common/${part}" "${GRADUS_TOP_BINARY_DIR}/common/${part}")
endforeach()

# These hold every chapter of the build, so they wait until the last one has been declared.
cmake_language(DEFER CALL gradus_add_library)
cmake_language(DEFER CALL gradus_add_harness_programs)
cmake_language(DEFER CALL gradus_add_gpu_check)
if(GRADUS_TOP_SOURCE_DIR STREQUAL GRADUS_ROOT)
    cmake_language(DEFER CALL include "${GRADUS_ROOT}/common/package/Package.cmake")
endif()
cmake_language(DEFER CALL gradus_write_search_paths)
