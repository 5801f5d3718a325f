// The linear layer: all of chapter 02's neurons in one layer, as one product.
#include "nn/module.h"

#include <gradus/layers.h>
#include <gradus/ops.h>

#include <math.h>

struct gr_linear {
    gr_owned owned;
    gr_tensor *weight, *bias;
};

gr_linear *gr_linear_create(gr_module *module, const char *name, int64_t inputs, int64_t outputs) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    if (inputs < 1 || outputs < 1)
        gr_refuse(call.context, "a layer needs at least one input and one output");

    // This bound keeps the outputs' variance from growing with the number of inputs.
    double bound = 1 / sqrt((double)inputs);
    gr_tensor *weight =
        gr_uniform(call.context, module->dtype, GR_SHAPE(outputs, inputs), -bound, bound);
    gr_tensor *bias = gr_uniform(call.context, module->dtype, GR_SHAPE(outputs), -bound, bound);
    gr_linear *layer = bias ? gr_module_part(module, sizeof *layer) : NULL;
    if (layer) {
        layer->weight = gr_module_adopt(module, name, "weight", weight);
        layer->bias = gr_module_adopt(module, name, "bias", bias);
    }
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x) {
    return gr_affine(x, layer ? layer->weight : NULL, layer ? layer->bias : NULL);
}
