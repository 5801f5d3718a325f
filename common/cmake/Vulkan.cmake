# Finds the Vulkan headers and glslc, and compiles shaders to SPIR-V that is embedded in the program.
# The loader is opened at run time, so nothing is linked.
include_guard(GLOBAL)

find_program(GRADUS_GLSLC glslc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
find_path(GRADUS_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
set(GRADUS_VULKAN_ADVICE "install glslc and the Vulkan 1.3 headers (Debian: glslc libvulkan-dev)"
    CACHE INTERNAL "")

if(GRADUS_GLSLC AND GRADUS_VULKAN_INCLUDE)
    add_library(gradus_package::vulkan INTERFACE IMPORTED GLOBAL)
    set_target_properties(gradus_package::vulkan PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${GRADUS_VULKAN_INCLUDE}"
        INTERFACE_COMPILE_DEFINITIONS VK_NO_PROTOTYPES)
endif()

# gradus_embed_shaders(<list variable> <file.comp>...) appends C sources to the list. The SPIR-V of
# kernels/gemm/naive.comp is `gr_spirv_gemm_naive`, and with FAR defined, `gr_spirv_gemm_naive_far`.
# Includes are looked for in the folders that the variable GRADUS_SHADER_INCLUDES lists.
function(gradus_embed_shaders list)
    list(TRANSFORM GRADUS_SHADER_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
    file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/spirv")
    foreach(shader IN LISTS ARGN)
        string(REGEX REPLACE "^kernels/|\\.comp$" "" name "${shader}")
        string(MAKE_C_IDENTIFIER "${name}" name)
        foreach(variant IN ITEMS "" _far)
            set(binary "${CMAKE_CURRENT_BINARY_DIR}/spirv/${name}${variant}.spv")
            set(options --target-env=vulkan1.3 -O -Werror ${includes})
            if(variant)
                list(APPEND options -DFAR)
            endif()
            add_custom_command(OUTPUT "${binary}"
                COMMAND "${GRADUS_GLSLC}" ${options} -MD -MF "${binary}.d"
                    "${CMAKE_CURRENT_SOURCE_DIR}/${shader}" -o "${binary}"
                DEPENDS "${shader}" DEPFILE "${binary}.d" VERBATIM
                COMMENT "Compiling ${shader} to ${name}${variant}.spv")
            gradus_embed(${list} gr_spirv_${name}${variant} "${binary}")
        endforeach()
    endforeach()
    set(${list} ${${list}} PARENT_SCOPE)
endfunction()
