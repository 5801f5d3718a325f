// The checks, names and starting values that the layers share.
#include "nn/layers.h"

#include <inttypes.h>

gr_name gr_child_name(gr_module *module, const char *parent, const char *child) {
    gr_name name = {""};
    if (!parent)
        gr_refuse(module->context, "the name is NULL");
    else if (snprintf(name.text, sizeof name.text, "%s%s%s", parent, *parent ? "." : "", child) >=
             (int)sizeof name.text)
        gr_refuse(module->context, "the name \"%.32s...\" is too long", parent);
    return name;
}

bool gr_check_size(gr_context *context, const char *what, int64_t size) {
    if (size < 1 || size > INT32_MAX)
        gr_refuse(context, "%s must be from 1 to %d, not %" PRId64, what, INT32_MAX, size);
    return gr_ok(context);
}

bool gr_check_heads(gr_context *context, int64_t width, int heads) {
    if (gr_check_size(context, "the width", width) &&
        gr_check_size(context, "the number of heads", heads) && width % heads != 0)
        gr_refuse(context, "a width of %" PRId64 " does not divide into %d heads", width, heads);
    return gr_ok(context);
}

gr_tensor *gr_starting_weight(gr_module *module, gr_shape shape, double deviation) {
    return deviation == 0 ? gr_zeros(module->context, module->dtype, shape)
                          : gr_normal(module->context, module->dtype, shape, 0, deviation);
}

bool gr_enter_layer(gr_call *call, const void *layer) {
    if (!gr_enter(call))
        return false;
    if (!layer)
        gr_leave(call, gr_refuse(call->context, "the layer is NULL"));
    return layer != NULL;
}
