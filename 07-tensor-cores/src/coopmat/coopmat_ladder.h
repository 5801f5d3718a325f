// The cooperative-matrix ladder: one table, which drives the engine, the tests and the benchmarks.
// Its inputs are f16.
#pragma once

#include "backend/vulkan_backend.h"

typedef struct gr_coopmat_rung {
    const char *name;
    const gr_gpu_kernel *shader;
    uint32_t side; // the most matrices along each side of a subgroup's results
    bool in_place; // it reads halves where they lie, and splits k where there are too few tiles
} gr_coopmat_rung;

enum { GR_COOPMAT_RUNGS = 2 };
extern const gr_coopmat_rung gr_coopmat_ladder[GR_COOPMAT_RUNGS];

bool gr_coopmat_takes(const gr_vulkan_device *device, gr_vulkan_shape shape);

// The largest of the device's shapes that the rungs take, or NULL.
const gr_vulkan_shape *gr_coopmat_best_shape(const gr_vulkan_device *device);

// The strides of a packed A or B: K-major, and padded to whole matrices.
gr_gpu_matrix gr_coopmat_packed(const gr_gpu_product *product, int which);

// Records the packing of an operand, which holds f16, or f32 to be rounded to it. The buffer is the
// caller's to release, even if this fails.
bool gr_coopmat_pack(gr_vulkan_device *device, const gr_gpu_product *product, int which,
                     gr_gpu_matrix *packed, gr_error *error);

// Records the product of two operands that the rung can read where they lie. C is not empty.
bool gr_coopmat_dispatch(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, const gr_gpu_product *product, gr_error *error);

// Packs what it must and dispatches, for any sizes, strides and batch.
bool gr_coopmat_multiply(gr_vulkan_device *device, const gr_coopmat_rung *rung,
                         gr_vulkan_shape shape, gr_gpu_product product, gr_error *error);
