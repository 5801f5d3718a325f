// The decoder's attention layer: each position takes a weighted mean of the values at and before
// it.
#include "models/decoder.h"

#include <inttypes.h>

struct gr_attention {
    gr_owned owned;
    gr_linear *packed;              // GPT-2's, which makes the queries, keys and values at once
    gr_linear *query, *key, *value; // Llama's
    gr_linear *output;
    gr_norm query_norm, key_norm; // Qwen3's
    int64_t width, head_size;
    int heads;
    double scale;
    bool interleaved;
};

static void build_llama_inputs(gr_attention *layer, const gr_builder *builder, const char *name) {
    const gr_gpt_config *config = &builder->config;
    gr_shape queries = GR_SHAPE(config->heads * config->head_size, config->width);
    gr_shape keys = GR_SHAPE(config->key_heads * config->head_size, config->width);
    double deviation = builder->deviation;
    layer->query = gr_build_linear(builder, name, "q_proj", queries, config->qkv_bias, deviation);
    layer->key = gr_build_linear(builder, name, "k_proj", keys, config->qkv_bias, deviation);
    layer->value = gr_build_linear(builder, name, "v_proj", keys, config->qkv_bias, deviation);
}

gr_attention *gr_build_attention(const gr_builder *builder, const char *name, int number) {
    const gr_gpt_config *config = &builder->config;
    gr_attention *layer = gr_module_part(builder->module, sizeof *layer);
    if (!layer)
        return NULL;
    layer->width = config->width;
    layer->head_size = config->head_size;
    layer->heads = config->heads;
    layer->scale = config->attention_scale / (config->scale_by_layer ? number + 1 : 1);
    layer->interleaved = config->rope.interleaved;

    bool is_llama = config->family == GR_FAMILY_LLAMA;
    if (is_llama)
        build_llama_inputs(layer, builder, name);
    else
        layer->packed =
            gr_build_linear(builder, name, "c_attn", GR_SHAPE(3 * config->width, config->width),
                            true, builder->deviation);
    layer->output = gr_build_linear(builder, name, is_llama ? "o_proj" : "c_proj",
                                    GR_SHAPE(config->width, config->heads * config->head_size),
                                    config->output_bias, builder->residual_deviation);
    if (config->qk_norm) {
        layer->query_norm = gr_build_norm(builder, name, "q_norm", config->head_size);
        layer->key_norm = gr_build_norm(builder, name, "k_norm", config->head_size);
    }
    return layer;
}

// [batch, time, heads · size] as [batch, time, heads, size].
static gr_tensor *cut_into_heads(const gr_attention *layer, gr_tensor *x) {
    gr_shape shape = gr_shape_of(x);
    return gr_reshape(x, GR_SHAPE(shape.sizes[0], shape.sizes[1], shape.sizes[2] / layer->head_size,
                                  layer->head_size));
}

// Each head as a view [2, pairs], with a pair in each column.
static gr_tensor *as_pairs(const gr_attention *layer, gr_tensor *heads) {
    gr_shape shape = gr_shape_of(heads);
    int64_t batch = shape.sizes[0], time = shape.sizes[1], pairs = layer->head_size / 2;
    if (layer->interleaved)
        return gr_transpose(gr_reshape(heads, GR_SHAPE(batch, time, -1, pairs, 2)), 3, 4);
    return gr_reshape(heads, GR_SHAPE(batch, time, -1, 2, pairs));
}

// Neighbouring pairs come out as halves. Queries and keys are reordered alike, so no score changes.
static gr_tensor *turned_heads(const gr_attention *layer, const gr_linear *linear, gr_norm norm,
                               gr_tensor *x, const gr_pass *pass) {
    gr_tensor *heads = cut_into_heads(layer, gr_linear_forward(linear, x));
    if (norm.weight)
        heads = gr_apply_norm(norm, heads);
    return gr_reshape(gr_rope(as_pairs(layer, heads), pass->rotations), gr_shape_of(heads));
}

// Three of [batch, time, heads, size] → [batch, time, heads · size].
static gr_tensor *attend(const gr_attention *layer, gr_tensor *queries, gr_tensor *keys,
                         gr_tensor *values, const gr_pass *pass) {
    gr_shape shape = gr_shape_of(queries);
    gr_tensor *q = gr_transpose(queries, 1, 2), *k = gr_transpose(keys, 1, 2);
    gr_tensor *v = gr_transpose(values, 1, 2);
    double dropout = pass->attention_dropout;
    gr_tensor *mixed = pass->cache ? gr_cache_attend(pass->cache, q, k, v, dropout, layer->scale)
                                   : gr_scaled_dot_product_attention(q, k, v, NULL, dropout, true,
                                                                     layer->scale, NULL);
    return gr_reshape(gr_transpose(mixed, 1, 2),
                      GR_SHAPE(shape.sizes[0], shape.sizes[1], layer->heads * layer->head_size));
}

static gr_tensor *attend_as_gpt2(const gr_attention *layer, gr_tensor *x, const gr_pass *pass) {
    gr_tensor *packed = gr_linear_forward(layer->packed, x);
    if (!pass->cache)
        return gr_packed_attention(packed, layer->heads, pass->attention_dropout, layer->scale);
    gr_tensor *each = cut_into_heads(layer, packed);
    int64_t heads = layer->heads;
    return attend(layer, gr_slice(each, 2, 0, heads, 1), gr_slice(each, 2, heads, 2 * heads, 1),
                  gr_slice(each, 2, 2 * heads, 3 * heads, 1), pass);
}

static gr_tensor *attend_as_llama(const gr_attention *layer, gr_tensor *x, const gr_pass *pass) {
    gr_tensor *queries = turned_heads(layer, layer->query, layer->query_norm, x, pass);
    gr_tensor *keys = turned_heads(layer, layer->key, layer->key_norm, x, pass);
    gr_tensor *values = cut_into_heads(layer, gr_linear_forward(layer->value, x));
    return attend(layer, queries, keys, values, pass);
}

gr_tensor *gr_apply_attention(const gr_attention *layer, gr_tensor *x, const gr_pass *pass) {
    gr_scope scope = gr_scope_begin(pass->context);
    gr_tensor *mixed =
        layer->packed ? attend_as_gpt2(layer, x, pass) : attend_as_llama(layer, x, pass);
    gr_tensor *y = gr_dropout(gr_linear_forward(layer->output, mixed), pass->residual_dropout);
    return gr_scope_return(scope, y);
}

// ---- The layer on its own

gr_attention *gr_attention_create(gr_module *module, const char *name, int64_t width, int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_builder builder = gr_layer_builder(module, width, heads);
    gr_attention *layer = builder.module ? gr_build_attention(&builder, name, 0) : NULL;
    return gr_leave_status(&call) == GR_OK ? layer : NULL;
}

gr_pass gr_begin_lone_pass(const gr_call *call, const gr_attention *layer, double dropout,
                           gr_cache *cache) {
    gr_pass pass = {call->context, .attention_dropout = dropout, .residual_dropout = dropout};
    gr_shape shape = gr_shape_of(call->inputs[0]);
    if (shape.rank != 3 || shape.sizes[2] != layer->width)
        gr_refuse(pass.context, "the input must be [batch, time, %" PRId64 "]", layer->width);
    if (gr_check_cache(pass.context, cache)) {
        gr_cache_begin(cache, 1, shape.sizes[0], shape.sizes[1], NULL);
        pass.cache = cache;
    }
    return pass;
}

gr_tensor *gr_attention_forward(const gr_attention *layer, gr_tensor *x, double dropout,
                                gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    gr_pass pass = gr_begin_lone_pass(&call, layer, dropout, cache);
    gr_tensor *y = gr_apply_attention(layer, x, &pass);
    gr_cache_end(pass.cache);
    return gr_leave(&call, y);
}
