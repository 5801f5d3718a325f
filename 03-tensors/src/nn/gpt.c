// The GPT: embeddings, a stack of blocks, and the token table again as the output layer.
#include "nn/layers.h"

#include <gradus/autograd.h>
#include <gradus/gpt.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>

typedef struct sizes {
    int64_t vocabulary, context, width;
    int heads, layers;
} sizes;

struct gr_gpt {
    gr_owned owned;
    gr_module *module;
    sizes size;
    double dropout;
    gr_embedding *tokens, *positions;
    gr_layer_norm *final_norm;
    gr_block *blocks[];
};

static gr_gpt *build(gr_module *module, sizes size, double deviation) {
    gr_gpt *gpt = gr_module_part(module, sizeof *gpt + (size_t)size.layers * sizeof(gr_block *));
    if (!gpt)
        return NULL;
    gpt->module = module;
    gpt->size = size;
    gpt->tokens = gr_embedding_build(module, "wte", size.vocabulary, size.width, deviation);
    gpt->positions = gr_embedding_build(module, "wpe", size.context, size.width, deviation);

    // Each block adds two terms to the residual stream. Together they vary as much as one would.
    gr_spread spread = {deviation, deviation / sqrt(2.0 * size.layers)};
    for (int i = 0; i < size.layers && gr_ok(module->context); i++) {
        char name[16];
        snprintf(name, sizeof name, "h.%d", i);
        gpt->blocks[i] = gr_block_build(module, name, size.width, size.heads, spread);
    }
    gpt->final_norm = gr_layer_norm_create(module, "ln_f", size.width);
    return gpt;
}

static gr_gpt *create(gr_call call, gr_module *module, sizes size, double deviation) {
    if (!gr_enter(&call))
        return NULL;
    gr_gpt *gpt = NULL;
    if (gr_check_size(call.context, "the vocabulary", size.vocabulary) &&
        gr_check_size(call.context, "the context", size.context) &&
        gr_check_size(call.context, "the number of layers", size.layers) &&
        gr_check_heads(call.context, size.width, size.heads))
        gpt = build(module, size, deviation);
    return gr_leave_status(&call) == GR_OK ? gpt : NULL;
}

gr_gpt *gr_gpt_create(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                      int heads, int layers) {
    return create(GR_CALL_ON(gr_module_context(module)), module,
                  (sizes){vocabulary, context, width, heads, layers}, GR_GPT2_DEVIATION);
}

gr_gpt *gr_gpt_create_blank(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                            int heads, int layers) {
    return create(GR_CALL_ON(gr_module_context(module)), module,
                  (sizes){vocabulary, context, width, heads, layers}, 0);
}

gr_status gr_gpt_set_dropout(gr_gpt *gpt, double rate) {
    if (!gpt)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(gpt->module->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (rate >= 0 && rate < 1)
        gpt->dropout = rate;
    else
        gr_refuse(call.context, "the rate must be at least 0 and below 1, not %g", rate);
    return gr_leave_status(&call);
}

gr_cache *gr_gpt_cache(const gr_gpt *gpt, int64_t batch, int64_t capacity) {
    gr_call call = GR_CALL_ON(gpt ? gpt->module->context : NULL);
    if (!gpt || !gr_enter(&call))
        return NULL;
    if (capacity > gpt->size.context)
        gr_refuse(call.context, "a capacity of %" PRId64 " is more than the context of %" PRId64,
                  capacity, gpt->size.context);
    gr_cache *first = NULL, **link = &first;
    for (int i = 0; i < gpt->size.layers && gr_ok(call.context); i++) {
        *link = gr_cache_create(gpt->module, batch, capacity, gpt->size.width, gpt->size.heads);
        if (*link)
            link = &(*link)->next;
    }
    if (gr_leave_status(&call) == GR_OK)
        return first;
    gr_cache_destroy(first);
    return NULL;
}

static bool check_tokens(const gr_gpt *gpt, const gr_tensor *tokens, const gr_cache *cache) {
    const gr_shape *shape = &tokens->view.shape;
    int64_t start = gr_cache_length(cache);
    int cached_layers = 0;
    for (const gr_cache *link = cache; link; link = link->next)
        cached_layers++;

    if (shape->rank != 2 || gr_is_real(tokens->view.dtype) || gr_count(tokens) == 0)
        gr_refuse(tokens->context, "the tokens must be integers [batch, time], at least one");
    else if (shape->sizes[1] > gpt->size.context - start)
        gr_refuse(tokens->context,
                  "a sequence of %" PRId64 " tokens is longer than the context of %" PRId64 "%s",
                  start + shape->sizes[1], gpt->size.context,
                  start > 0 ? "; reset the cache and give it fewer" : "");
    else if (cache && cached_layers != gpt->size.layers)
        gr_refuse(tokens->context, "the cache was made for %d layers, not %d", cached_layers,
                  gpt->size.layers);
    return gr_ok(tokens->context);
}

// What the last block makes of the tokens: [batch, time, width].
static gr_tensor *run_blocks(const gr_gpt *gpt, gr_tensor *tokens, double dropout,
                             gr_cache *cache) {
    if (!check_tokens(gpt, tokens, cache))
        return NULL;
    int64_t start = gr_cache_length(cache), time = tokens->view.shape.sizes[1];
    gr_tensor *places = gr_slice(gpt->positions->weight, 0, start, start + time, 1);
    gr_tensor *x = gr_dropout(gr_add(gr_embedding_forward(gpt->tokens, tokens), places), dropout);
    for (int i = 0; i < gpt->size.layers; i++) {
        x = gr_block_forward(gpt->blocks[i], x, dropout, cache);
        cache = cache ? cache->next : NULL;
    }
    return x;
}

static gr_tensor *logits_of(const gr_gpt *gpt, gr_tensor *x) {
    return gr_affine(gr_layer_norm_forward(gpt->final_norm, x), gpt->tokens->weight, NULL);
}

gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens) {
    gr_call call = GR_CALL(tokens);
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    return gr_leave(&call, logits_of(gpt, run_blocks(gpt, tokens, gpt->dropout, NULL)));
}

static gr_tensor *decode(gr_call call, const gr_gpt *gpt, gr_cache *cache, bool only_last) {
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    int64_t start = gr_cache_length(cache);
    bool recording = gr_record_gradients(call.context, false);
    gr_tensor *x = run_blocks(gpt, call.inputs[0], 0, cache);
    if (only_last)
        x = gr_reshape(gr_slice(x, 1, -1, gr_shape_of(x).sizes[1], 1),
                       GR_SHAPE(-1, gpt->size.width));
    gr_tensor *logits = logits_of(gpt, x);
    gr_record_gradients(call.context, recording);
    if (!logits)
        gr_cache_rewind(cache, start);
    return gr_leave(&call, logits);
}

gr_tensor *gr_gpt_decode(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, cache, false);
}

gr_tensor *gr_gpt_next(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, cache, true);
}
