// The checks and names that the layers share.
#include "nn/cache.h"
#include "nn/module.h"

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

bool gr_check_counts(gr_context *context, const int64_t *counts, int64_t batch, int64_t time) {
    if (time < 0)
        gr_refuse(context, "the time must be at least 0, not %" PRId64, time);
    for (int64_t row = 0; counts && row < batch; row++)
        if (counts[row] < 0 || counts[row] > time)
            gr_refuse(context,
                      "the count of row %" PRId64 " must be from 0 to %" PRId64 ", not %" PRId64,
                      row, time, counts[row]);
    return gr_ok(context);
}

bool gr_check_cache(gr_context *context, const gr_cache *cache) {
    if (cache && cache->context != context)
        gr_refuse(context, "the cache belongs to another context");
    return gr_ok(context);
}

bool gr_enter_layer(gr_call *call, const void *layer) {
    if (!gr_enter(call))
        return false;
    if (!layer)
        gr_leave(call, gr_refuse(call->context, "the layer is NULL"));
    return layer != NULL;
}
