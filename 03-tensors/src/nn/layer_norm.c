// Layer norm: gr_normalize with a learned weight and bias.
#include "nn/layers.h"

#include <gradus/ops.h>

struct gr_layer_norm {
    gr_owned owned;
    gr_tensor *weight, *bias;
};

gr_layer_norm *gr_layer_norm_create(gr_module *module, const char *name, int64_t width) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_check_size(call.context, "the width", width);
    gr_tensor *ones = gr_full(call.context, module->dtype, GR_SHAPE(width), 1);
    gr_tensor *zeros = gr_zeros(call.context, module->dtype, GR_SHAPE(width));
    gr_layer_norm *layer = zeros ? gr_module_part(module, sizeof *layer) : NULL;
    if (layer) {
        layer->weight = gr_module_adopt(module, name, "weight", ones);
        layer->bias = gr_module_adopt(module, name, "bias", zeros);
    }
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_tensor *gr_layer_norm_forward(const gr_layer_norm *layer, gr_tensor *x) {
    return gr_normalize(x, layer ? layer->weight : NULL, layer ? layer->bias : NULL, 1e-5);
}
