// Finds who multiplies on a device's matrix units.
#include "backend/extension.h"

gr_precision gr_input_precision(const gr_instruction *matmul) {
    gr_dtype dtype = matmul->in[0].dtype;
    return dtype == GR_F16    ? GR_PRECISION_F16
           : dtype == GR_BF16 ? GR_PRECISION_BF16
                              : matmul->matmul.precision;
}

const char *gr_precision_name(gr_precision precision) {
    static const char *const names[] = {"f32", "tf32", "bf16", "f16"};
    return names[precision];
}

const gr_kernel_extension *gr_extension_for(gr_backend *backend, gr_precision precision) {
    if (precision == GR_PRECISION_F32)
        return NULL;
    for (const gr_kernel_extension *const *extension = gr_kernel_extensions; *extension;
         extension++)
        if ((*extension)->rung(backend, precision))
            return *extension;
    return NULL;
}
