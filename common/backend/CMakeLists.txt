add_library(gradus_backend STATIC
    attention.c
    best_device.c
    element.c
    extension.c
    half.c
    host.c
    instruction.c
    pool.c
    weight_decode.c
    weight_encode.c
)
target_link_libraries(gradus_backend PUBLIC gradus_base)
