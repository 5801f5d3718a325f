add_library(gpusim_core STATIC
    fault.c
    checks/access.c
    checks/cluster.c
    checks/describe.c
    checks/flight.c
    checks/history.c
    checks/memory.c
    checks/order.c
    checks/proxy.c
    checks/traffic.c
)
target_include_directories(gpusim_core PUBLIC . include)
target_link_libraries(gpusim_core PUBLIC gradus_base)
add_subdirectory(engine)

# The second copy of the calls that take a stream, for programs with a default stream per thread.
add_library(gpusim_per_thread OBJECT driver/copy.c driver/submit.c)
target_compile_definitions(gpusim_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_link_libraries(gpusim_per_thread PRIVATE gpusim_core gradus_package::cuda)

add_library(gpusim SHARED
    driver/cluster.c
    driver/context.c
    driver/copy.c
    driver/device.c
    driver/errors.c
    driver/graph.c
    driver/handles.c
    driver/launch.c
    driver/memory.c
    driver/module.c
    driver/queue.c
    driver/report.c
    driver/settings.c
    driver/stream.c
    driver/submit.c
    driver/tensor_map.c
    driver/transfer.c
    driver/versions.c
)
target_include_directories(gpusim INTERFACE include)
target_link_libraries(gpusim PRIVATE gpusim_per_thread gpusim_core pthread ${CMAKE_DL_LIBS}
    PUBLIC gradus_package::cuda)
# Its calls to its own functions must never reach a real driver that is loaded beside it.
target_link_options(gpusim PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)
# Its contexts and queue belong to the process, and outlast a dlclose.
target_link_options(gpusim PRIVATE LINKER:-z,nodelete)

# With this folder in LD_LIBRARY_PATH, any program takes gpusim for the driver.
set(stand_in "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusim")
file(MAKE_DIRECTORY "${stand_in}")
file(CREATE_LINK ../libgpusim.so "${stand_in}/libcuda.so.1" SYMBOLIC)

include(tests/Tests.cmake)
