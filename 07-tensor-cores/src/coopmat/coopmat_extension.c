// Brings the top rung to chapter 06's back end.
#include "backend/extension.h"
#include "backend/vulkan_backend.h"
#include "coopmat/coopmat_ladder.h"

static const gr_coopmat_rung *const top = &gr_coopmat_ladder[GR_COOPMAT_RUNGS - 1];

static const char *best_rung(gr_backend *backend, gr_precision precision) {
    const gr_vulkan_device *device = gr_vulkan_device_of(backend);
    return device && precision == GR_PRECISION_F16 && gr_coopmat_best_shape(device) ? top->name
                                                                                    : NULL;
}

static bool multiply(gr_backend *backend, const gr_gpu_product *product, gr_precision precision,
                     gr_error *error) {
    (void)precision;
    gr_vulkan_device *device = gr_vulkan_device_of(backend);
    return gr_coopmat_multiply(device, top, *gr_coopmat_best_shape(device), *product, error);
}

const gr_kernel_extension gr_coopmat_extension = {.rung = best_rung, .multiply = multiply};
