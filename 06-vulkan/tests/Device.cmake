# The tests of src/device.
gradus_wants_programs()
if(wanted AND TARGET gradus_package::cmocka)
    gradus_embed_shaders(fixture_spirv tests/device/affine.comp)
    add_library(gradus_06_fixture STATIC tests/device/fixture.c ${fixture_spirv})
    target_link_libraries(gradus_06_fixture PUBLIC gradus_06 gradus_testing)
    foreach(part IN ITEMS memory commands budget validation)
        gradus_vulkan_test(device_${part} COMMAND test_06_device_${part} LINK gradus_06_fixture)
    endforeach()
    foreach(part IN ITEMS memory commands budget)
        gradus_command_test(device_${part}_vulkan HARDWARE COMMAND test_06_device_${part}
            ENVIRONMENT GRADUS_HARDWARE_ONLY=1)
    endforeach()

    add_library(faulty_vulkan_loader MODULE tests/device/faulty_loader.c)
    target_link_libraries(faulty_vulkan_loader PRIVATE gradus_package::vulkan ${CMAKE_DL_LIBS})
    gradus_vulkan_test(device_failures COMMAND test_06_device_failures LINK gradus_06_fixture
        ENVIRONMENT "GRADUS_VULKAN_LOADER=$<TARGET_FILE:faulty_vulkan_loader>")
    gradus_vulkan_test(estimates ONCE COMMAND test_06_estimates LINK gradus_conformance
        ENVIRONMENT "GRADUS_VULKAN_LOADER=$<TARGET_FILE:faulty_vulkan_loader>")
    foreach(program IN ITEMS test_06_device_failures test_06_estimates)
        add_dependencies(${program} faulty_vulkan_loader)
    endforeach()
endif()
