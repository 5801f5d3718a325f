// Causal multi-head attention: each position takes a weighted mean of the values at and before it.
#include "ops/attention.h"
#include "nn/layers.h"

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
                                 gr_deviations deviations) {
    gr_attention *layer = gr_module_part(module, sizeof *layer);
    if (!layer)
        return NULL;
    gr_name input = gr_child_name(module, name, "c_attn");
    gr_name output = gr_child_name(module, name, "c_proj");
    layer->input = gr_linear_build(module, input.text, width, 3 * width, deviations.inner);
    layer->output = gr_linear_build(module, output.text, width, width, deviations.residual);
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
                                   (gr_deviations){GR_GPT2_DEVIATION, GR_GPT2_DEVIATION});
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

bool gr_check_sequence(const gr_attention *layer, const gr_tensor *x) {
    const gr_shape *shape = &x->view.shape;
    if (shape->rank != 3 || shape->sizes[2] != layer->width)
        gr_refuse(x->context, "the input must be [batch, time, %" PRId64 "]", layer->width);
    return gr_ok(x->context);
}

// The queries are the last positions of what the cache then holds. They take its type at any
// precision, since the reverse would cast the whole cache for each token.
static gr_tensor *attend_to_cache(gr_tensor *packed, int heads, gr_scoring scoring, double dropout,
                                  gr_decoding *decoding) {
    gr_tensor *each = gr_split_heads(packed, 3 * (int64_t)heads);
    gr_tensor *held = gr_cache_append(decoding, gr_slice(each, 1, heads, 3 * (int64_t)heads, 1));
    gr_qkv in = {gr_slice(each, 1, 0, heads, 1), gr_slice(held, 1, 0, heads, 1),
                 gr_slice(held, 1, heads, 2 * (int64_t)heads, 1)};
    scoring.causality = GR_CAUSAL_TO_END;
    scoring.lengths = decoding->lengths;
    return gr_join_heads(gr_attend(in, scoring, dropout, gr_stored_type(held)));
}

gr_tensor *gr_attention_apply(const gr_attention *layer, gr_tensor *x, double dropout,
                              gr_decoding *decoding) {
    if (!x)
        return NULL;
    gr_scope scope = gr_scope_begin(x->context);
    gr_scoring scoring = {.scale = sqrt(layer->heads / (double)layer->width),
                          .causality = GR_CAUSAL_FROM_START};
    gr_tensor *packed = gr_linear_forward(layer->input, x);
    gr_tensor *mixed = decoding->cache
                           ? attend_to_cache(packed, layer->heads, scoring, dropout, decoding)
                           : gr_packed_attention(packed, layer->heads, scoring, dropout);
    return gr_scope_return(scope, gr_dropout(gr_linear_forward(layer->output, mixed), dropout));
}

gr_tensor *gr_attention_forward(const gr_attention *layer, gr_tensor *x, double dropout,
                                gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    if (!gr_check_sequence(layer, x))
        return gr_leave(&call, NULL);
    gr_decoding decoding = gr_begin_decoding(cache, 1, x);
    gr_tensor *y = gr_attention_apply(layer, x, dropout, &decoding);
    gr_end_decoding(&decoding);
    return gr_leave(&call, y);
}
