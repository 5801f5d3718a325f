// The Vulkan ladder for the harness. A device with no matrix units has no rungs.
#include "coopmat/coopmat_ladder.h"
#include "halves.h"
#include "ladder/vulkan_gemm_ladder.h"
#include "vulkan_gpu.h"

// A GPU that also drives a screen is reset if one submission takes seconds.
enum { LARGEST_SIZE = 4096 };

static gr_vulkan_device *device_of(gr_gpu *gpu) {
    return ((gr_vulkan_gpu *)gpu)->device;
}

static bool describe_rung(gr_gpu *gpu, int index, gr_rung_info *info) {
    if (index < 0 || index >= GR_COOPMAT_RUNGS || !gr_coopmat_best_shape(device_of(gpu)))
        return false;
    *info = (gr_rung_info){gr_coopmat_ladder[index].name, false, LARGEST_SIZE,
                           &gr_formats[GR_PRECISION_F16]};
    return true;
}

static bool product_of(const gr_gemm_problem *p, const gr_gpu_array *arrays,
                       gr_vulkan_product *product, gr_error *error) {
    gr_vulkan_gemm dense = gr_vulkan_gemm_of(p, arrays);
    return gr_vulkan_dense_product(&dense, product, error);
}

static bool convert(gr_gpu *gpu, int rung, const gr_gemm_problem *problem,
                    const gr_gpu_array *arrays, void *converted[2], gr_error *error) {
    (void)rung;
    gr_vulkan_product product;
    bool done = product_of(problem, arrays, &product, error);
    for (int which = 0; done && which < 2; which++) {
        gr_vulkan_buffer *packed;
        done = gr_coopmat_pack(device_of(gpu), &product, which, &packed, error);
        converted[which] = packed;
    }
    return done;
}

static bool queue_gemm(gr_gpu *gpu, int rung, const gr_gemm_problem *problem,
                       const gr_gpu_array *arrays, gr_error *error) {
    gr_vulkan_product product;
    gr_vulkan_buffer *const packed[] = {arrays[0].buffer, arrays[1].buffer};
    return problem->m == 0 || problem->n == 0 ||
           (product_of(problem, arrays, &product, error) &&
            gr_coopmat_dispatch(device_of(gpu), &gr_coopmat_ladder[rung],
                                *gr_coopmat_best_shape(device_of(gpu)), product, packed, error));
}

static gr_gpu *open_gpu(const char *device, gr_error *error) {
    static gr_vulkan_gpus gpus;
    gr_vulkan_gpu *self = gr_vulkan_gpu_named(&gpus, device, error);
    if (!self)
        return NULL;
    self->gpu.gemm = queue_gemm;
    self->gpu.convert = convert;
    return &self->gpu;
}

const gr_stage_half gr_coopmat_half = {gr_vulkan_stage_devices, open_gpu, describe_rung};
