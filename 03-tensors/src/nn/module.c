// The list of named parameters.
#include "nn/module.h"

#include "autograd/tape.h"
#include "base/alloc.h"
#include "tensor/compute.h"
#include "tensor/formatted.h"

#include <gradus/autograd.h>

#include <string.h>

gr_context *gr_module_context(const gr_module *module) {
    return module ? module->context : NULL;
}

gr_dtype gr_module_dtype(const gr_module *module) {
    return module ? module->dtype : GR_F32;
}

static void destroy_module(gr_owned *owned) {
    gr_module *module = (gr_module *)owned;
    gr_disown_all(&module->parts);
    for (size_t i = 0; i < module->count; i++) {
        gr_free(module->parameters[i].name);
        gr_release(module->parameters[i].tensor);
    }
    gr_free(module->parameters);
    gr_free(module);
}

static gr_module *create_module(gr_context *context, gr_dtype dtype) {
    if (!gr_check_dtype(context, dtype))
        return NULL;
    if (!gr_is_real(dtype))
        return gr_refuse(context, "parameters must be real, not %s", gr_element_name(dtype));
    gr_module *module = gr_alloc(1, sizeof *module);
    if (!module)
        return gr_out_of_memory(context);
    module->context = context;
    module->dtype = dtype;
    gr_own(&context->modules, &module->owned, destroy_module);
    return module;
}

gr_module *gr_module_create(gr_context *context, gr_dtype dtype) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    gr_module *module = create_module(context, dtype);
    gr_leave(&call, NULL);
    return module;
}

void gr_module_destroy(gr_module *module) {
    if (module)
        gr_destroy_in(module->context, &module->owned);
}

static void free_part(gr_owned *part) {
    gr_free(part);
}

void *gr_module_part(gr_module *module, size_t size) {
    gr_owned *part = gr_alloc(1, size);
    if (!part)
        return gr_out_of_memory(module->context);
    gr_own(&module->parts, part, free_part);
    return part;
}

gr_tensor *gr_module_look_up(const gr_module *module, const char *name) {
    for (size_t i = 0; i < module->count; i++)
        if (strcmp(module->parameters[i].name, name) == 0)
            return module->parameters[i].tensor;
    return NULL;
}

// "<layer>.<field>", or the one of them that is not empty.
static char *join_name(const char *layer, const char *field) {
    size_t size = strlen(layer) + strlen(field) + 2;
    char *name = gr_alloc(size, 1);
    if (name)
        snprintf(name, size, "%s%s%s", layer, *layer && *field ? "." : "", field);
    return name;
}

bool gr_is_fixed(const gr_tensor *tensor) {
    return tensor->storage->read_only || gr_is_formatted(tensor);
}

gr_tensor *gr_module_adopt(gr_module *module, const char *layer, const char *field,
                           gr_tensor *fresh) {
    if (!layer)
        return gr_refuse(module->context, "the name is NULL");
    // A device drops the work that it has deferred if memory runs out. Weights must not be in it.
    if (!fresh || (!gr_is_fixed(fresh) && !gr_require_grad(fresh)) || !gr_flush(module->context))
        return NULL;
    gr_parameter *parameters =
        gr_grow(module->parameters, &module->capacity, module->count + 1, sizeof *parameters);
    if (parameters)
        module->parameters = parameters;
    char *name = parameters ? join_name(layer, field) : NULL;
    if (!name)
        return gr_out_of_memory(module->context);
    if (!*name || gr_module_look_up(module, name)) {
        gr_refuse(module->context, "the name \"%s\" is %s", name, *name ? "taken" : "empty");
        gr_free(name);
        return NULL;
    }
    parameters[module->count++] = (gr_parameter){name, gr_keep(fresh)};
    return fresh;
}

static gr_tensor *copy_for(const gr_module *module, gr_tensor *tensor) {
    gr_tensor *fresh = gr_empty(module->context, module->dtype, tensor->view.shape);
    return gr_map_into(fresh, GR_MAP_COPY, tensor);
}

// A fixed vector is small, and a map would have to decode it at each use.
static bool can_share(const gr_module *module, const gr_tensor *tensor) {
    if (tensor->view.dtype != module->dtype || !gr_is_dense(&tensor->view))
        return false;
    if (gr_is_fixed(tensor))
        return tensor->view.shape.rank > 1;
    return !tensor->storage->is_weight && !gr_is_narrow(tensor) &&
           tensor->storage->bytes == (size_t)gr_count(tensor) * gr_element_size(module->dtype);
}

gr_tensor *gr_module_take(gr_module *module, const char *layer, const char *field,
                          gr_tensor *tensor) {
    return gr_module_adopt(module, layer, field,
                           can_share(module, tensor) ? gr_alias(tensor) : copy_for(module, tensor));
}

static gr_tensor *add(gr_call call, gr_module *module, const char *name, bool copies) {
    call.context = gr_module_context(module);
    if (!module || !gr_enter(&call))
        return NULL;
    gr_tensor *given = call.inputs[0];
    gr_tensor *parameter = copies ? gr_module_adopt(module, name, "", copy_for(module, given))
                                  : gr_module_take(module, name, "", given);
    gr_leave(&call, NULL);
    return parameter;
}

gr_tensor *gr_module_add(gr_module *module, const char *name, gr_tensor *initial) {
    return add(GR_CALL(initial), module, name, true);
}

gr_tensor *gr_module_register(gr_module *module, const char *name, gr_tensor *tensor) {
    return add(GR_CALL(tensor), module, name, false);
}

int gr_module_size(const gr_module *module) {
    return module ? (int)module->count : 0;
}

static const gr_parameter *numbered(gr_module *module, int number, const char *caller) {
    if (!module)
        return NULL;
    if (number < 0 || (size_t)number >= module->count)
        return gr_refuse(module->context, "%s: number %d is out of range for %zu parameters",
                         caller, number, module->count);
    return &module->parameters[number];
}

const char *gr_module_name(gr_module *module, int number) {
    const gr_parameter *parameter = numbered(module, number, __func__);
    return parameter ? parameter->name : NULL;
}

gr_tensor *gr_module_parameter(gr_module *module, int number) {
    const gr_parameter *parameter = numbered(module, number, __func__);
    return parameter ? parameter->tensor : NULL;
}

gr_tensor *gr_module_find(gr_module *module, const char *name) {
    gr_tensor *found = module && name ? gr_module_look_up(module, name) : NULL;
    if (module && !found)
        gr_refuse(module->context, "%s: no parameter is named \"%s\"", __func__, name ? name : "");
    return found;
}

// Is `name` the parameter's own, or that of a layer it lies in?
static bool covers(const char *name, const gr_parameter *parameter) {
    size_t length = strlen(name);
    return strncmp(name, parameter->name, length) == 0 &&
           (length == 0 || parameter->name[length] == '\0' || parameter->name[length] == '.');
}

gr_status gr_module_freeze(gr_module *module, const char *name, bool frozen) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    bool found = name && !*name;
    for (size_t i = 0; name && i < module->count; i++) {
        gr_tensor *tensor = module->parameters[i].tensor;
        if (!covers(name, &module->parameters[i]))
            continue;
        found = true;
        if (frozen) {
            gr_node_release(call.context, tensor->node);
            tensor->node = NULL;
        } else if (!gr_is_fixed(tensor)) {
            gr_require_grad(tensor);
        } else if (*name) {
            gr_refuse(call.context,
                      "\"%s\" is read-only or in a weight format, and cannot be trained",
                      module->parameters[i].name);
        }
    }
    if (!found)
        gr_refuse(call.context, "no parameter or layer is named \"%s\"", name ? name : "");
    return gr_leave_status(&call);
}

static int64_t count_weights(const gr_module *module, bool frozen_too) {
    int64_t count = 0;
    for (size_t i = 0; module && i < module->count; i++)
        if (frozen_too || module->parameters[i].tensor->node)
            count += gr_count(module->parameters[i].tensor);
    return count;
}

int64_t gr_module_weights(const gr_module *module) {
    return count_weights(module, true);
}

int64_t gr_module_trained_weights(const gr_module *module) {
    return count_weights(module, false);
}

void gr_module_zero_grad(gr_module *module) {
    for (size_t i = 0; module && i < module->count; i++)
        gr_zero_grad(module->parameters[i].tensor);
}
