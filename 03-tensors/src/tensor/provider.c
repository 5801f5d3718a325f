// Finds who multiplies on a device's matrix units.
#include "tensor/provider.h"

gr_precision gr_input_precision(const gr_instruction *matmul) {
    gr_dtype dtype = matmul->in[0].dtype;
    return dtype == GR_F16    ? GR_PRECISION_F16
           : dtype == GR_BF16 ? GR_PRECISION_BF16
                              : matmul->matmul.precision;
}

const gr_matmul_provider *gr_provider_for(gr_backend *backend, gr_precision precision) {
    if (precision == GR_PRECISION_F32)
        return NULL;
    for (const gr_matmul_provider *const *provider = gr_matmul_providers; *provider; provider++)
        if ((*provider)->rung(backend, precision))
            return *provider;
    return NULL;
}
