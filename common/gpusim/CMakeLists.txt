add_library(gpusim_core STATIC fault.c)
target_include_directories(gpusim_core PUBLIC . include)
target_link_libraries(gpusim_core PUBLIC gradus_base)
