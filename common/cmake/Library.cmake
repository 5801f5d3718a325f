# libgradus: every chapter of the build in one library, shared as gradus::gradus and static as
# gradus::static, and <gradus/gradus.h> to go with it.
function(gradus_add_library)
    get_property(chapters GLOBAL PROPERTY GRADUS_CHAPTERS)
    get_property(packages GLOBAL PROPERTY GRADUS_PACKAGES)
    gradus_backend_table(table all ${chapters})

    set(objects $<TARGET_OBJECTS:gradus_base>)
    if(03-tensors IN_LIST chapters)
        list(APPEND objects $<TARGET_OBJECTS:gradus_backend> $<TARGET_OBJECTS:gradus_gpu>)
    endif()
    set(public "${GRADUS_ROOT}/common/base/include" "${GRADUS_TOP_BINARY_DIR}/include")
    set(private "${GRADUS_ROOT}/common")
    set(includes "")
    foreach(chapter IN LISTS chapters)
        string(SUBSTRING "${chapter}" 0 2 number)
        set(folder "${GRADUS_ROOT}/${chapter}")
        list(APPEND objects $<TARGET_OBJECTS:gradus_${number}>)
        list(APPEND private "${folder}/src")
        file(GLOB headers RELATIVE "${folder}/include" "${folder}/include/gradus/*.h")
        if(headers)
            list(APPEND public "${folder}/include")
        endif()
        foreach(header IN LISTS headers)
            string(APPEND includes "#include <${header}>\n")
        endforeach()
    endforeach()
    set_property(GLOBAL PROPERTY GRADUS_PUBLIC_INCLUDES ${public})

    add_library(gradus SHARED ${objects} ${table})
    add_library(gradus_static STATIC ${objects} ${table})
    add_library(gradus::gradus ALIAS gradus)
    add_library(gradus::static ALIAS gradus_static)
    # A release keeps the functions of the last (see package/symbols.txt), so the SONAME stays.
    set_target_properties(gradus PROPERTIES VERSION ${GRADUS_VERSION} SOVERSION 0)
    # dlclose must not take away the code that a sleeping worker thread will return to.
    target_link_options(gradus PRIVATE LINKER:-z,nodelete)
    set_target_properties(gradus_static PROPERTIES OUTPUT_NAME gradus EXPORT_NAME static)
    foreach(library IN ITEMS gradus gradus_static)
        target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${public}>" PRIVATE ${private})
        foreach(package IN LISTS packages ITEMS m)
            target_link_libraries(${library} PRIVATE "$<BUILD_INTERFACE:${package}>")
        endforeach()
    endforeach()

    file(CONFIGURE OUTPUT "${GRADUS_TOP_BINARY_DIR}/include/gradus/gradus.h" @ONLY CONTENT
"// The whole API of Gradus.
#pragma once

#include <gradus/api.h>
@includes@")
endfunction()
