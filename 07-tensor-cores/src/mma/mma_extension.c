// Brings the best rung to chapter 05's back end.
#include "attention/half_attention.h"
#include "backend/cuda_backend.h"
#include "backend/extension.h"
#include "mma/mma_ladder.h"

static const char *best_rung(gr_backend *backend, gr_precision precision) {
    const gr_cuda_device *device = gr_cuda_device_of(backend);
    const gr_mma_rung *rung = device ? gr_mma_best_rung(device, precision) : NULL;
    return rung ? rung->name : NULL;
}

static bool multiply(gr_backend *backend, const gr_gpu_product *product, gr_precision precision,
                     gr_error *error) {
    gr_cuda_device *device = gr_cuda_device_of(backend);
    return gr_mma_multiply(device, gr_mma_best_rung(device, precision), *product, precision, error);
}

static const gr_attention_kernels *attend(gr_backend *backend, const gr_gpu_attention *attention) {
    return gr_best_half_attention(gr_cuda_device_of(backend), attention);
}

const gr_kernel_extension gr_mma_extension = {best_rung, multiply, attend};
