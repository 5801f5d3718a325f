// Causal multi-head attention: each position takes a weighted mean of the values at and before it.
#include "nn/layers.h"
#include "tensor/compute.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>

struct gr_attention {
    gr_owned owned;
    gr_linear *input, *output;
    int64_t width;
    int heads;
};

gr_attention *gr_attention_build(gr_module *module, const char *name, int64_t width, int heads,
                                 gr_spread spread) {
    gr_attention *layer = gr_module_part(module, sizeof *layer);
    if (!layer)
        return NULL;
    gr_name input = gr_child_name(module, name, "c_attn");
    gr_name output = gr_child_name(module, name, "c_proj");
    layer->input = gr_linear_build(module, input.text, width, 3 * width, spread.inner);
    layer->output = gr_linear_build(module, output.text, width, width, spread.residual);
    layer->width = width;
    layer->heads = heads;
    return layer;
}

gr_attention *gr_attention_create(gr_module *module, const char *name, int64_t width, int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_attention *layer = NULL;
    if (gr_check_heads(call.context, width, heads))
        layer = gr_attention_build(module, name, width, heads,
                                   (gr_spread){GR_GPT2_DEVIATION, GR_GPT2_DEVIATION});
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

// Third number `part` of [batch, time, 3 · width], as a view [batch, heads, time, width / heads].
static gr_tensor *heads_of(const gr_attention *layer, gr_tensor *packed, int part) {
    gr_shape shape = gr_shape_of(packed);
    gr_tensor *third = gr_slice(packed, 2, part * layer->width, (part + 1) * layer->width, 1);
    shape = GR_SHAPE(shape.sizes[0], shape.sizes[1], layer->heads, layer->width / layer->heads);
    return gr_transpose(gr_reshape(third, shape), 1, 2);
}

// Adds −∞ to the scores [..., queries, keys] of each key that comes after its query. The queries
// are the last of the keys' positions, so where they start is only the offset of a view.
static gr_tensor *hide_future(gr_tensor *scores) {
    gr_shape shape = gr_shape_of(scores);
    int64_t queries = shape.sizes[2], keys = shape.sizes[3];
    if (!scores || queries == 1)
        return scores;
    gr_tensor *key_places = gr_arange(scores->context, GR_I32, keys);
    gr_tensor *query_places = gr_unsqueeze(gr_slice(key_places, 0, keys - queries, keys, 1), 1);
    gr_tensor *future = gr_convert(gr_greater(key_places, query_places), gr_dtype_of(scores));
    return gr_add(scores, gr_map(GR_MAP_SELECT, future, gr_constant(scores, -INFINITY),
                                 gr_constant(scores, 0)));
}

static gr_tensor *attend(const gr_attention *layer, gr_tensor *x, double dropout, gr_cache *cache) {
    gr_tensor *packed = gr_linear_forward(layer->input, x);
    gr_tensor *queries = heads_of(layer, packed, 0);
    gr_tensor *keys = heads_of(layer, packed, 1);
    gr_tensor *values = heads_of(layer, packed, 2);
    if (cache)
        gr_cache_append(cache, &keys, &values);

    queries = gr_scale(queries, sqrt((double)layer->heads / (double)layer->width));
    gr_tensor *scores = gr_matmul(queries, gr_transpose(keys, 2, 3));
    gr_tensor *weights = gr_dropout(gr_softmax(hide_future(scores), -1), dropout);
    gr_tensor *mixed = gr_transpose(gr_matmul(weights, values), 1, 2);
    return gr_dropout(gr_linear_forward(layer->output, gr_reshape(mixed, x->view.shape)), dropout);
}

gr_tensor *gr_attention_forward(const gr_attention *layer, gr_tensor *x, double dropout,
                                gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    const gr_shape *shape = &x->view.shape;
    if (shape->rank != 3 || shape->sizes[2] != layer->width)
        return gr_leave(
            &call,
            gr_refuse(call.context, "the input must be [batch, time, %" PRId64 "]", layer->width));

    // A gradient would miss the part that passes through the cache, so there is none at all.
    bool recording = gr_record_gradients(call.context, call.context->recording && !cache);
    gr_tensor *y = attend(layer, x, dropout, cache);
    gr_record_gradients(call.context, recording);
    if (cache && y)
        cache->length += shape->sizes[1];
    return gr_leave(&call, y);
}
