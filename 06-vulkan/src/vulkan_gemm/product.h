// The host's half of the GEMM shaders.
#pragma once

#include "tensor/instruction.h"
#include "vulkan/device.h"

enum { GR_VULKAN_BATCH_AXES = 6, GR_VULKAN_EPILOGUE_WORDS = 48 };

// These two are kernels/gemm/product.glsl's, in C.
typedef struct gr_vulkan_layout {
    uint64_t line_stride, depth_stride, batch_strides[GR_VULKAN_BATCH_AXES];
} gr_vulkan_layout;

typedef struct gr_vulkan_product_arguments {
    gr_vulkan_layout layouts[3]; // of A, B and C
    uint32_t m, n, k;
    float alpha, beta;
    uint32_t dtype, precision; // of A and B; C is f32
    uint32_t batch_rank, batch_sizes[GR_VULKAN_BATCH_AXES];
    uint32_t transposed;
    int64_t words[GR_VULKAN_EPILOGUE_WORDS];
} gr_vulkan_product_arguments;

typedef struct gr_vulkan_product {
    gr_vulkan_product_arguments p;
    gr_vulkan_buffer *buffers[3];
    size_t offsets[3]; // in bytes
} gr_vulkan_product;

// One shader, and the tile of C that each of its workgroups computes.
typedef struct gr_vulkan_gemm_shader {
    const gr_vulkan_shader *shader;
    int64_t rows, columns;
    uint32_t constants[GR_VULKAN_CONSTANTS];
} gr_vulkan_gemm_shader;

// Sets the sizes, if the shaders can count that far.
bool gr_vulkan_size_product(gr_vulkan_product *product, int64_t m, int64_t n, int64_t k,
                            gr_error *error);

// The bytes of A, B or C, from its first element to its last.
gr_vulkan_array gr_vulkan_matrix_bytes(const gr_vulkan_product *product, int which);

// A map that is fused onto products. Whichever shader is chosen, `shader_for` supplies that shader
// with the map in its EPILOGUE hook.
typedef struct gr_vulkan_epilogue {
    const gr_vulkan_shader *(*shader_for)(void *context, const gr_vulkan_shader *gemm, bool far,
                                          gr_error *error);
    void *context;
    const gr_vulkan_array *arrays; // that the map reaches by address
    int array_count;
    int64_t words[GR_VULKAN_EPILOGUE_WORDS];
} gr_vulkan_epilogue;

// Records the dispatch that completes C, with the device's epilogue if it has one. `p` is the
// work's arguments.
bool gr_vulkan_finish_product(gr_vulkan_device *device, gr_vulkan_work work,
                              gr_vulkan_product_arguments *p, gr_error *error);

// Records the product, in as many pieces along k as the device's loops need. C is not empty.
bool gr_vulkan_run_gemm(gr_vulkan_device *device, const gr_vulkan_gemm_shader *shader,
                        gr_vulkan_product product, gr_error *error);

typedef enum gr_vulkan_path {
    GR_VULKAN_BEST_PATH,
    GR_VULKAN_LARGE_TILES,
    GR_VULKAN_MEDIUM_TILES,
    GR_VULKAN_SMALL_TILES,
} gr_vulkan_path;

// The top rung, on any strides, batch and type.
bool gr_vulkan_multiply(gr_vulkan_device *device, gr_vulkan_product product, gr_vulkan_path path,
                        gr_error *error);

// The back end's matmul instruction, with an f32 output. A view's buffer is a gr_vulkan_buffer.
bool gr_vulkan_product_of(const gr_instruction *instruction, gr_vulkan_product *product,
                          gr_error *error);
bool gr_vulkan_matmul(gr_vulkan_device *device, const gr_instruction *instruction, gr_error *error);
