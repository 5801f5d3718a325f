add_library(gradus_gpu STATIC
    attention.c
    attention_packing.c
    compound.c
    counter.c
    device.c
    effort.c
    gpu_backend.c
    instructions.c
    multiply.c
    plan.c
    product.c
    split.c
    walk.c
)
target_link_libraries(gradus_gpu PUBLIC gradus_backend)
