// The Vulkan ladder for the harness. A device with no matrix units has no rungs.
#include "coopmat/coopmat_ladder.h"
#include "halves.h"
#include "vulkan_gpu.h"

// A GPU that also drives a screen is reset if one submission takes seconds.
enum { LARGEST_SIZE = 4096 };

static gr_vulkan_device *device_of(gr_gpu *gpu) {
    return (gr_vulkan_device *)gpu->device;
}

static bool describe_rung(gr_gpu *gpu, int index, gr_rung_info *info) {
    if (index < 0 || index >= GR_COOPMAT_RUNGS || !gr_coopmat_best_shape(device_of(gpu)))
        return false;
    *info = (gr_rung_info){.name = gr_coopmat_ladder[index].name,
                           .largest_size = LARGEST_SIZE,
                           .inputs = &gr_formats[GR_PRECISION_F16]};
    return true;
}

static bool convert(gr_gpu *gpu, int rung, const gr_gpu_product *product, int which,
                    gr_gpu_buffer **converted, gr_error *error) {
    (void)rung;
    gr_gpu_matrix packed;
    bool done = gr_coopmat_pack(device_of(gpu), product, which, &packed, error);
    *converted = packed.buffer;
    return done;
}

static bool queue_gemm(gr_gpu *gpu, int rung, const gr_gpu_product *product, gr_error *error) {
    gr_gpu_product p = *product;
    p.dtype = GR_F16;
    for (int which = GR_A; which <= GR_B; which++) {
        p.matrices[which] = gr_coopmat_packed(product, which);
        p.matrices[which].buffer = product->matrices[which].buffer;
    }
    return gr_coopmat_dispatch(device_of(gpu), &gr_coopmat_ladder[rung],
                               *gr_coopmat_best_shape(device_of(gpu)), &p, error);
}

const gr_stage_half gr_coopmat_half = {gr_vulkan_stage_devices, gr_vulkan_stage_open, describe_rung,
                                       convert, queue_gemm};
