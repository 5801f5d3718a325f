// The linear layer: all of chapter 02's neurons in one layer, as one product.
#include "base/alloc.h"
#include "nn/layers.h"
#include "tensor/compute.h"

#include <gradus/ops.h>

#include <math.h>

static void destroy_linear(gr_owned *owned) {
    gr_linear *layer = (gr_linear *)owned;
    gr_free(layer->name);
    gr_free(layer);
}

static gr_linear *assemble(gr_module *module, const char *name, gr_tensor *weight,
                           gr_tensor *bias) {
    gr_linear *layer = bias ? gr_module_part(module, sizeof *layer) : NULL;
    if (!layer)
        return NULL;
    layer->weight = gr_module_adopt(module, name, "weight", weight);
    layer->bias = gr_module_adopt(module, name, "bias", bias);
    if (!layer->bias)
        return NULL;
    layer->name = gr_copy_string(name);
    if (!layer->name)
        return gr_out_of_memory(module->context);
    layer->owned.destroy = destroy_linear;
    return layer;
}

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
    gr_linear *layer = assemble(module, name, weight, bias);
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_linear *gr_linear_build(gr_module *module, const char *name, int64_t inputs, int64_t outputs,
                           double deviation) {
    gr_tensor *weight = gr_starting_weight(module, GR_SHAPE(outputs, inputs), deviation);
    return assemble(module, name, weight, gr_starting_weight(module, GR_SHAPE(outputs), 0));
}

gr_linear *gr_linear_at(const gr_module *module, size_t number) {
    for (gr_owned *part = module->parts; part; part = part->next)
        if (part->destroy == destroy_linear &&
            ((gr_linear *)part)->weight == module->parameters[number].tensor)
            return (gr_linear *)part;
    return NULL;
}

gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x) {
    if (!layer || !layer->lora_a)
        return gr_affine(x, layer ? layer->weight : NULL, layer ? layer->bias : NULL);
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *base = gr_affine(x, layer->weight, layer->bias);
    gr_tensor *narrow = gr_scale(gr_affine(x, layer->lora_a, NULL), layer->lora_scale);
    return gr_leave(&call, gr_add(base, gr_affine(narrow, layer->lora_b, NULL)));
}

gr_tensor *gr_unrounded_affine(gr_tensor *x, gr_tensor *weight) {
    if (!x)
        return NULL;
    gr_shape shape = x->view.shape;
    int64_t *last = &shape.sizes[shape.rank - 1];
    gr_tensor *rows = gr_view_reshape(x, GR_SHAPE(gr_count(x) / *last, *last));
    *last = weight->view.shape.sizes[0];
    return gr_view_reshape(gr_product(rows, gr_view_transpose(weight), x->context->precision),
                           shape);
}
