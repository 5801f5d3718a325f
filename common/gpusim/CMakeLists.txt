add_library(gpusim_core STATIC fault.c)
target_include_directories(gpusim_core PUBLIC . include)
target_link_libraries(gpusim_core PUBLIC gradus_base)
add_subdirectory(engine)

add_library(gpusim SHARED driver/errors.c)
target_include_directories(gpusim INTERFACE include)
target_link_libraries(gpusim PRIVATE gpusim_core PUBLIC gradus_package::cuda)
# Its calls to its own functions must never reach a real driver that is loaded beside it.
target_link_options(gpusim PRIVATE LINKER:-Bsymbolic LINKER:--exclude-libs,ALL)

# With this folder in LD_LIBRARY_PATH, any program takes gpusim for the driver.
set(stand_in "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/gpusim")
file(MAKE_DIRECTORY "${stand_in}")
file(CREATE_LINK ../libgpusim.so "${stand_in}/libcuda.so.1" SYMBOLIC)
