// LoRA: a frozen weight W is changed by a product of two thin matrices, W + scale · B·A.
// This file adds and removes them. gr_linear_forward uses them.
#include "base/alloc.h"
#include "nn/layers.h"
#include "tensor/compute.h"

#include <math.h>
#include <string.h>

// Is `target` the whole name, or its end after a dot?
static bool is_target(const gr_linear *layer, const char *target) {
    if (!layer || strlen(layer->name) < strlen(target))
        return false;
    const char *end = layer->name + strlen(layer->name) - strlen(target);
    return strcmp(end, target) == 0 && (end == layer->name || end[-1] == '.');
}

static bool has_adapters(const gr_module *module) {
    for (size_t i = 0; i < module->count; i++) {
        const gr_linear *layer = gr_linear_at(module, i);
        if (layer && layer->lora_a)
            return true;
    }
    return false;
}

static bool check_target(const gr_module *module, const char *target) {
    bool found = false;
    for (size_t i = 0; target && i < module->count; i++) {
        const gr_linear *layer = gr_linear_at(module, i);
        if (!is_target(layer, target))
            continue;
        found = true;
        if (layer->lora_a)
            gr_refuse(module->context, "\"%s\" has an adapter already", layer->name);
    }
    if (!found)
        gr_refuse(module->context, "no linear layer is named \"%s\"", target ? target : "");
    return gr_ok(module->context);
}

// They keep their moments by the parameters' numbers.
static void restart_optimizers(gr_module *module) {
    if (module->restart_optimizers)
        module->restart_optimizers(module);
}

static void remove_parameter(gr_module *module, const gr_tensor *tensor) {
    size_t kept = 0;
    for (size_t i = 0; i < module->count; i++) {
        gr_parameter parameter = module->parameters[i];
        if (parameter.tensor != tensor) {
            module->parameters[kept++] = parameter;
        } else {
            gr_free(parameter.name);
            gr_release(parameter.tensor);
        }
    }
    module->count = kept;
}

static void detach(gr_module *module, gr_linear *layer) {
    remove_parameter(module, layer->lora_a);
    remove_parameter(module, layer->lora_b);
    layer->lora_a = layer->lora_b = NULL;
}

// With B at zero the layer computes what it did. A is random, or neither would get a gradient.
static void attach(gr_module *module, gr_linear *layer, int64_t rank, double alpha) {
    int64_t outputs = layer->weight->view.shape.sizes[0];
    int64_t inputs = layer->weight->view.shape.sizes[1];
    double bound = 1 / sqrt((double)inputs);
    gr_tensor *a =
        gr_uniform(module->context, module->dtype, GR_SHAPE(rank, inputs), -bound, bound);
    gr_tensor *b = gr_zeros(module->context, module->dtype, GR_SHAPE(outputs, rank));
    layer->lora_a = gr_module_adopt(module, layer->name, "lora_A.weight", a);
    layer->lora_b = gr_module_adopt(module, layer->name, "lora_B.weight", b);
    layer->lora_scale = alpha / (double)rank;
    if (!layer->lora_b)
        detach(module, layer);
}

gr_status gr_lora_attach(gr_module *module, const char *target, int64_t rank, double alpha) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (!isfinite(alpha))
        gr_refuse(call.context, "alpha must be finite, not %g", alpha);
    if (!gr_check_size(call.context, "the rank", rank) || !check_target(module, target))
        return gr_leave_status(&call);

    if (!has_adapters(module))
        gr_module_freeze(module, "", true);
    for (size_t i = 0; i < module->count && gr_ok(call.context); i++) {
        gr_linear *layer = gr_linear_at(module, i);
        if (is_target(layer, target))
            attach(module, layer, rank, alpha);
    }
    restart_optimizers(module);
    return gr_leave_status(&call);
}

// Gives a fixed weight plain storage. The tensor stays the one that its users know.
static void widen(gr_tensor *weight) {
    gr_scope scope = gr_scope_begin(weight->context);
    gr_tensor *plain = gr_map(GR_MAP_COPY, weight);
    if (plain && gr_flush(weight->context)) {
        gr_tensor fixed = *weight;
        weight->storage = plain->storage, weight->view = plain->view;
        plain->storage = fixed.storage, plain->view = fixed.view;
    }
    gr_scope_end(scope);
}

// W += scale · B·A, in place and in full precision whatever the context's setting.
static void merge(gr_module *module, gr_linear *layer) {
    if (gr_is_fixed(layer->weight))
        widen(layer->weight);
    gr_tensor *b = gr_map(GR_MAP_MUL, layer->lora_b, gr_constant(layer->lora_b, layer->lora_scale));
    if (gr_product_into(layer->weight, b, layer->lora_a, 1, GR_PRECISION_F32) &&
        gr_flush(module->context))
        detach(module, layer);
}

gr_status gr_lora_merge(gr_module *module) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (!has_adapters(module)) {
        gr_refuse(call.context, "the module has no adapter");
        return gr_leave_status(&call);
    }
    // An adapter's parameters come after its layer's, so removing them moves none that were passed.
    for (size_t i = 0; i < module->count; i++) {
        gr_linear *layer = gr_linear_at(module, i);
        if (layer && layer->lora_a)
            merge(module, layer);
    }
    gr_module_freeze(module, "", false);
    restart_optimizers(module);
    return gr_leave_status(&call);
}
