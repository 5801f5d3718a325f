# The step that `gradus cost` and the gate count, and that 08-speed times.
# It is no part of the library.
add_library(gradus_gpt_step STATIC src/cost/gpt_step.c)
target_link_libraries(gradus_gpt_step PUBLIC gradus_08)
