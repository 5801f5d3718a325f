# What generated CUDA asks of a card: its sectors, its registers and its launches.
if(NOT 05-cuda IN_LIST present)
    return()
endif()

gradus_program(08-traffic SOURCES examples/traffic.c)
gradus_command_test(example_traffic COMMAND 08-traffic ENVIRONMENT "${cache}")

gradus_test(generated LINK gradus_conformance gradus_gpt_step
    ENVIRONMENT "${cache}" "GRADUS_PTXAS=${GRADUS_PTXAS}")
gradus_slow_tests(generated)
