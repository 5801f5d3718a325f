# Tests the `cuda` back end on gpusim, and on a real GPU where there is one.
gradus_device_tests(gpusim:0 SUFFIX _gpusim)
gradus_device_tests(cuda:0 SUFFIX _cuda HARDWARE)
gradus_sanitize_gpu_tests(pytorch_cuda)

gradus_test(gather)

find_package(Threads REQUIRED)
gradus_test(backend SOURCES tests/backend/check_stream.c
    LINK gradus_conformance Threads::Threads ARGS gpusim:0)
if(NOT TARGET test_05_backend)
    return()
endif()
gradus_command_test(backend_cuda HARDWARE COMMAND test_05_backend cuda:0)
gradus_sanitize_gpu_tests(backend_cuda)

gradus_test(attention LINK gradus_conformance gpusim_core)
foreach(architecture 75 80 89)
    gradus_command_test(attention_sm_${architecture} ENVIRONMENT GPUSIM_ARCH=${architecture}
        COMMAND test_05_conformance gpusim:0 attention_*)
    gradus_slow_tests(attention_sm_${architecture})
endforeach()

# In LD_LIBRARY_PATH, this folder hides the machine's own driver, if it has one.
set(no_driver "${CMAKE_CURRENT_BINARY_DIR}/no_driver")
file(WRITE "${no_driver}/libcuda.so.1" "")

gradus_test(opening LINK gradus_conformance ARGS two_devices ENVIRONMENT GPUSIM_DEVICES=2)
set(cases no_driver gpusim_as_the_driver no_device old_driver full_memory)
set(scenes "LD_LIBRARY_PATH=${no_driver}" "LD_LIBRARY_PATH=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusim"
    GPUSIM_DEVICES=0 GPUSIM_DRIVER_VERSION=12040 GPUSIM_MEMORY=4194304)
foreach(case scene IN ZIP_LISTS cases scenes)
    gradus_command_test(opening_${case} COMMAND test_05_opening ${case} ENVIRONMENT "${scene}")
endforeach()
