// The host's half of the top GEMM rung: it chooses a kernel, and packs what that cannot read.
#pragma once

#include "cuda/device.h"
#include "gemm/problem.h"
#include "tensor/instruction.h"

typedef enum gr_cuda_path {
    GR_CUDA_BEST_PATH,
    GR_CUDA_LARGE_TILES,
    GR_CUDA_SMALL_TILES,
} gr_cuda_path;

// Queues the product. A and B hold `dtype`, and f32 is rounded to `precision`; C is f32, and is not
// empty. `c_takes_vectors` is worked out here.
bool gr_cuda_multiply(gr_cuda_device *device, gr_cuda_product product, gr_dtype dtype,
                      gr_precision precision, gr_cuda_path path, gr_error *error);

// Sets `c_takes_vectors`, having first turned the product into Cᵀ = Bᵀ·Aᵀ if asked.
gr_cuda_product gr_cuda_orient(gr_cuda_product product, bool transpose);

// Where a GEMM kernel's text is, and what it is compiled for: "gemm/skinny.cu", "75".
typedef struct gr_cuda_gemm_source {
    const char *file, *target;
} gr_cuda_gemm_source;

// A map that is fused onto products. Whichever kernel is chosen, `ptx_for` supplies that kernel
// with the map in its GR_EPILOGUE hook.
typedef struct gr_cuda_epilogue {
    const unsigned char *(*ptx_for)(void *context, const gr_cuda_gemm_source *source,
                                    const char *name, gr_error *error);
    void *context;
    int64_t words[GR_CUDA_EPILOGUE_WORDS];
} gr_cuda_epilogue;

// If the device has an epilogue, puts that into the kernel and into its product.
bool gr_cuda_add_epilogue(gr_cuda_device *device, gr_cuda_gemm_source source,
                          gr_cuda_kernel *kernel, gr_cuda_product *product, gr_error *error);

// The back end's matmul instruction, with an f32 output.
gr_cuda_product gr_cuda_product_of(const gr_instruction *work);
bool gr_cuda_matmul(gr_cuda_device *device, const gr_instruction *instruction, gr_error *error);
