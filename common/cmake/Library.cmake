# libgradus: every chapter of the build in one shared library, and <gradus/gradus.h> to go with it.
function(gradus_add_library)
    get_property(chapters GLOBAL PROPERTY GRADUS_CHAPTERS)
    get_property(packages GLOBAL PROPERTY GRADUS_PACKAGES)
    gradus_backend_table(table all ${chapters})

    add_library(gradus SHARED $<TARGET_OBJECTS:gradus_base> ${table})
    add_library(gradus::gradus ALIAS gradus)
    target_link_libraries(gradus PRIVATE m ${packages})
    target_include_directories(gradus
        PUBLIC "${GRADUS_ROOT}/common/base/include" "${GRADUS_TOP_BINARY_DIR}/include"
        PRIVATE "${GRADUS_ROOT}/common")

    set(includes "")
    foreach(chapter IN LISTS chapters)
        string(SUBSTRING "${chapter}" 0 2 number)
        set(folder "${GRADUS_ROOT}/${chapter}")
        target_sources(gradus PRIVATE $<TARGET_OBJECTS:gradus_${number}>)
        target_include_directories(gradus PUBLIC "${folder}/include" PRIVATE "${folder}/src")
        file(GLOB headers RELATIVE "${folder}/include" "${folder}/include/gradus/*.h")
        foreach(header IN LISTS headers)
            string(APPEND includes "#include <${header}>\n")
        endforeach()
    endforeach()

    file(CONFIGURE OUTPUT "${GRADUS_TOP_BINARY_DIR}/include/gradus/gradus.h" @ONLY CONTENT
"// The whole API of Gradus.
#pragma once

#include <gradus/api.h>
@includes@")
endfunction()
