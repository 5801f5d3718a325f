add_library(gradus_harness STATIC stage.c)
target_link_libraries(gradus_harness PUBLIC gradus_base)

function(gradus_add_harness_programs)
endfunction()
