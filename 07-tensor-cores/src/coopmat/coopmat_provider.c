// Brings the top rung to chapter 06's back end.
#include "backend/vulkan_backend.h"
#include "coopmat/coopmat_ladder.h"
#include "tensor/provider.h"

static const gr_coopmat_rung *const top = &gr_coopmat_ladder[GR_COOPMAT_RUNGS - 1];

static const char *best_rung(gr_backend *backend, gr_precision precision) {
    const gr_vulkan_device *device = gr_vulkan_device_of(backend);
    return device && precision == GR_PRECISION_F16 && gr_coopmat_best_shape(device) ? top->name
                                                                                    : NULL;
}

static bool multiply(gr_backend *backend, const gr_instruction *matmul, gr_error *error) {
    gr_vulkan_device *device = gr_vulkan_device_of(backend);
    gr_vulkan_product product;
    return gr_vulkan_product_of(matmul, &product, error) &&
           gr_coopmat_multiply(device, top, *gr_coopmat_best_shape(device), product, error);
}

const gr_matmul_provider gr_coopmat_provider = {best_rung, multiply};
