// The GPT: embeddings, a stack of blocks, and the token table again as the output layer.
#include "models/block.h"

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
    gr_tensor *token_table, *position_table;
    gr_layer_norm *final_norm;
    gr_block *blocks[];
};

static gr_gpt *build(gr_module *module, sizes size, double deviation) {
    gr_gpt *gpt = gr_module_part(module, sizeof *gpt + (size_t)size.layers * sizeof(gr_block *));
    if (!gpt)
        return NULL;
    gpt->module = module;
    gpt->size = size;
    gr_embedding_build(module, "wte", size.vocabulary, size.width, deviation);
    gr_embedding_build(module, "wpe", size.context, size.width, deviation);
    gpt->token_table = gr_module_find(module, "wte.weight");
    gpt->position_table = gr_module_find(module, "wpe.weight");

    // Each block adds two terms to the residual stream. Together they vary as much as one would.
    gr_deviations deviations = {deviation, deviation / sqrt(2.0 * size.layers)};
    for (int i = 0; i < size.layers && gr_ok(gr_module_context(module)); i++) {
        char name[16];
        snprintf(name, sizeof name, "h.%d", i);
        gpt->blocks[i] = gr_block_build(module, name, size.width, size.heads, deviations);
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
    gr_call call = GR_CALL_ON(gr_module_context(gpt->module));
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (rate >= 0 && rate < 1)
        gpt->dropout = rate;
    else
        gr_refuse(call.context, "the rate must be at least 0 and below 1, not %g", rate);
    return gr_leave_status(&call);
}

gr_cache *gr_gpt_cache(const gr_gpt *gpt, int64_t batch, int64_t capacity) {
    gr_call call = GR_CALL_ON(gpt ? gr_module_context(gpt->module) : NULL);
    if (!gpt || !gr_enter(&call))
        return NULL;
    if (capacity > gpt->size.context)
        gr_refuse(call.context, "a capacity of %" PRId64 " is more than the context of %" PRId64,
                  capacity, gpt->size.context);
    gr_cache *cache = gr_cache_build(gpt->module, gpt->size.layers, batch, capacity,
                                     gpt->size.width, gpt->size.heads);
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

// `start` positions have gone before the tokens.
static bool check_tokens(gr_context *context, const gr_gpt *gpt, const gr_tensor *tokens,
                         int64_t start) {
    gr_shape shape = gr_shape_of(tokens);
    if (shape.rank != 2 || gr_is_real(gr_dtype_of(tokens)) || gr_count(tokens) == 0)
        gr_refuse(context, "the tokens must be integers [batch, time], at least one");
    else if (shape.sizes[1] > gpt->size.context - start)
        gr_refuse(context,
                  "a sequence of %" PRId64 " tokens is longer than the context of %" PRId64 "%s",
                  start + shape.sizes[1], gpt->size.context,
                  start > 0 ? "; reset the cache and give it fewer" : "");
    return gr_ok(context);
}

// What the last block makes of the tokens: [batch, time, width].
static gr_tensor *run_blocks(gr_context *context, const gr_gpt *gpt, gr_tensor *tokens,
                             double dropout, gr_decoding *decoding) {
    gr_scope scope = gr_scope_begin(context);
    int64_t time = gr_shape_of(tokens).sizes[1];
    gr_tensor *places = decoding->cache ? gr_gather_rows(gpt->position_table, decoding->places)
                                        : gr_slice(gpt->position_table, 0, 0, time, 1);
    gr_tensor *x = gr_dropout(gr_add(gr_gather_rows(gpt->token_table, tokens), places), dropout);
    for (int i = 0; i < gpt->size.layers; i++)
        x = gr_scope_return(scope, gr_block_apply(gpt->blocks[i], x, dropout, decoding));
    return x;
}

gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens) {
    gr_call call = GR_CALL(tokens);
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    if (!check_tokens(call.context, gpt, tokens, 0))
        return gr_leave(&call, NULL);
    gr_decoding no_cache = {0};
    gr_tensor *x = run_blocks(call.context, gpt, tokens, gpt->dropout, &no_cache);
    x = gr_layer_norm_forward(gpt->final_norm, x);
    return gr_leave(&call, gr_affine(x, gpt->token_table, NULL));
}

static gr_tensor *decode(gr_call call, const gr_gpt *gpt, gr_cache *cache, bool only_last) {
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    gr_tensor *tokens = call.inputs[0];
    if (!check_tokens(call.context, gpt, tokens, gr_cache_length(cache)))
        return gr_leave(&call, NULL);
    bool recording = gr_record_gradients(call.context, false);
    gr_decoding decoding = gr_begin_decoding(cache, gpt->size.layers, tokens);
    gr_tensor *x = run_blocks(call.context, gpt, tokens, 0, &decoding);
    if (only_last)
        x = gr_reshape(gr_slice(x, 1, -1, gr_shape_of(x).sizes[1], 1),
                       GR_SHAPE(-1, gpt->size.width));
    // GPT-2's logits lie near −100, where the bf16s are 0.5 apart: too coarse to choose a token by.
    gr_tensor *logits =
        gr_unrounded_affine(gr_layer_norm_forward(gpt->final_norm, x), gpt->token_table);
    gr_end_decoding(&decoding);
    gr_record_gradients(call.context, recording);
    return gr_leave(&call, logits);
}

gr_tensor *gr_gpt_decode(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, cache, false);
}

gr_tensor *gr_gpt_next(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, cache, true);
}
