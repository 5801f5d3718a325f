// The linear layer: all of chapter 02's neurons in one layer, as one product.
#include "base/alloc.h"
#include "nn/layers.h"
#include "tensor/compute.h"

#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>

static void destroy_linear(gr_owned *owned) {
    gr_linear *layer = (gr_linear *)owned;
    gr_free(layer->name);
    gr_free(layer);
}

static bool is_parameter(const gr_module *module, const gr_tensor *tensor) {
    for (size_t i = 0; i < module->count; i++)
        if (module->parameters[i].tensor == tensor)
            return true;
    return false;
}

static gr_linear *assemble(gr_module *module, const char *name, gr_tensor *weight,
                           gr_tensor *bias) {
    gr_linear *layer = gr_ok(module->context) ? gr_module_part(module, sizeof *layer) : NULL;
    if (!layer)
        return NULL;
    bool is_shared = is_parameter(module, weight);
    layer->weight = is_shared ? weight : gr_module_take(module, name, "weight", weight);
    layer->bias = bias ? gr_module_take(module, name, "bias", bias) : NULL;
    // A shared weight's layer is hidden from gr_linear_at: merging an adapter would change both.
    if (is_shared || !gr_ok(module->context))
        return layer;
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

gr_linear *gr_linear_from(gr_module *module, const char *name, gr_tensor *weight, gr_tensor *bias) {
    gr_call call = bias ? GR_CALL(weight, bias) : GR_CALL(weight);
    call.context = gr_module_context(module);
    if (!module || !gr_enter_real(&call))
        return NULL;
    const gr_shape *shape = &weight->view.shape;
    if (shape->rank != 2 || gr_count(weight) == 0)
        gr_refuse(call.context, "the weight must be [outputs, inputs], with at least one of each");
    else if (bias && !gr_same_shape(&bias->view.shape, &GR_SHAPE(shape->sizes[0])))
        gr_refuse(call.context, "the bias must have one element for each output");
    gr_linear *layer = assemble(module, name, weight, bias);
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_linear *gr_linear_at(const gr_module *module, size_t number) {
    for (gr_owned *part = module->parts; part; part = part->next)
        if (part->destroy == destroy_linear &&
            ((gr_linear *)part)->weight == module->parameters[number].tensor)
            return (gr_linear *)part;
    return NULL;
}

// What the layer's adapter adds to its result.
static gr_tensor *adaptation(const gr_linear *layer, gr_tensor *x) {
    gr_tensor *narrow = gr_scale(gr_affine(x, layer->lora_a, NULL), layer->lora_scale);
    return gr_affine(narrow, layer->lora_b, NULL);
}

gr_tensor *gr_linear_forward(const gr_linear *layer, gr_tensor *x) {
    if (!layer || !layer->lora_a)
        return gr_affine(x, layer ? layer->weight : NULL, layer ? layer->bias : NULL);
    gr_call call = GR_CALL(x);
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *base = gr_affine(x, layer->weight, layer->bias);
    return gr_leave(&call, gr_add(base, adaptation(layer, x)));
}

gr_tensor *gr_linear_unrounded(const gr_linear *layer, gr_tensor *x) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    gr_shape shape = x->view.shape;
    const int64_t *sizes = layer->weight->view.shape.sizes;
    if (shape.rank == 0 || shape.sizes[shape.rank - 1] != sizes[1])
        gr_refuse(call.context, "the input's last axis must have the layer's %" PRId64 " inputs",
                  sizes[1]);
    else if (layer->weight->context != call.context)
        gr_refuse(call.context, "the layer belongs to another context");
    if (!gr_ok(call.context))
        return gr_leave(&call, NULL);
    gr_tensor *rows = gr_view_reshape(x, GR_SHAPE(gr_count(x) / sizes[1], sizes[1]));
    gr_tensor *y = gr_product(rows, gr_view_transpose(layer->weight), call.context->precision);
    if (layer->bias)
        gr_map_into(y, GR_MAP_ADD, y, layer->bias);
    if (layer->lora_a)
        gr_map_into(y, GR_MAP_ADD, y, adaptation(layer, rows));
    shape.sizes[shape.rank - 1] = sizes[0];
    return gr_leave(&call, gr_view_reshape(y, shape));
}
