// Brings the best rung to chapter 05's back end.
#include "cuda/backend.h"
#include "mma/mma_ladder.h"
#include "tensor/provider.h"

static const char *best_rung(gr_backend *backend, gr_precision precision) {
    const gr_cuda_device *device = gr_cuda_device_of(backend);
    const gr_mma_rung *rung = device ? gr_mma_best_rung(device, precision) : NULL;
    return rung ? rung->name : NULL;
}

static bool multiply(gr_backend *backend, const gr_instruction *matmul, gr_error *error) {
    gr_cuda_device *device = gr_cuda_device_of(backend);
    gr_precision precision = gr_input_precision(matmul);
    return gr_mma_multiply(device, gr_mma_best_rung(device, precision), gr_cuda_product_of(matmul),
                           matmul->in[0].dtype, precision, error);
}

const gr_matmul_provider gr_mma_provider = {best_rung, multiply};
