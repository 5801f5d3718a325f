// The decoder: embeddings, a stack of blocks, and an output layer that scores every token.
#include "models/decoder.h"

#include "base/alloc.h"

#include <gradus/autograd.h>
#include <gradus/quantize.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct gr_gpt {
    gr_owned owned;
    gr_module *module;
    gr_gpt_config config;
    double embedding_dropout, attention_dropout, residual_dropout;
    gr_tensor *token_table;
    gr_tensor *position_table; // GPT-2's
    gr_tensor *frequencies;    // Llama's
    float *rope_numbers;       // those on the host, and then the configuration's divisors
    gr_norm final_norm;
    gr_linear *head;
    bool splits_head_input; // see logits_of
    gr_block *blocks[];
};

// ---- Building

static void destroy_gpt(gr_owned *owned) {
    gr_gpt *gpt = (gr_gpt *)owned;
    gr_release(gpt->frequencies);
    gr_free(gpt->rope_numbers);
    gr_free(gpt);
}

static void build_rope(gr_context *context, gr_gpt *gpt) {
    int64_t pairs = gpt->config.head_size / 2;
    float *numbers = gpt->rope_numbers = gr_alloc(2 * (size_t)pairs, sizeof *numbers);
    if (!numbers) {
        gr_out_of_memory(context);
        return;
    }
    gr_rope_config *rope = &gpt->config.rope;
    if (rope->divisors)
        rope->divisors = memcpy(numbers + pairs, rope->divisors, (size_t)pairs * sizeof *numbers);
    gr_rope_frequencies(&gpt->config, numbers);
    gpt->frequencies = gr_keep(gr_from(context, GR_F32, GR_SHAPE(pairs), numbers));
}

static gr_gpt *build(gr_context *context, const gr_builder *builder) {
    gr_module *module = builder->module;
    const gr_gpt_config *config = &builder->config;
    const gr_part_names *names = gr_names_of(config);
    gr_gpt *gpt = gr_module_part(module, sizeof *gpt + (size_t)config->layers * sizeof(gr_block *));
    if (!gpt)
        return NULL;
    gpt->owned.destroy = destroy_gpt;
    gpt->module = module;
    gpt->config = *config;
    gpt->token_table = gr_build_table(builder, names->token_table, config->vocabulary);
    if (config->family == GR_FAMILY_GPT2)
        gpt->position_table = gr_build_table(builder, "wpe", config->context);
    for (int i = 0; i < config->layers && gr_ok(context); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s.%d", names->blocks, i);
        gpt->blocks[i] = gr_build_block(builder, name, i);
    }
    gpt->final_norm = gr_build_norm(builder, "", names->final_norm, config->width);
    gpt->head = config->separate_head
                    ? gr_build_linear(builder, "", "lm_head", gr_shape_of(gpt->token_table), false,
                                      builder->deviation)
                    : gr_linear_from(module, "lm_head", gpt->token_table, NULL);
    const char *format = gr_weight_format_of(
        config->separate_head ? gr_module_find(module, "lm_head.weight") : gpt->token_table);
    gpt->splits_head_input = config->family == GR_FAMILY_GPT2 && format && *format == 'q';
    if (config->family == GR_FAMILY_LLAMA && gr_ok(context)) // the weights have borne out its size
        build_rope(context, gpt);
    return gpt;
}

// The builder lacks its configuration and its deviations. A blank model's stay 0.
static gr_gpt *create(gr_call call, gr_builder builder, const gr_gpt_config *config,
                      bool is_blank) {
    if (!gr_enter(&call))
        return NULL;
    gr_gpt *gpt = NULL;
    if (config)
        builder.config = *config;
    else
        gr_refuse(call.context, "the configuration is NULL");
    if (config && gr_complete_config(call.context, &builder.config)) {
        builder.deviation = builder.residual_deviation = is_blank ? 0 : builder.config.deviation;
        // Each block adds two terms to the residual stream. Together they vary as much as one
        // would.
        if (config->family == GR_FAMILY_GPT2)
            builder.residual_deviation /= sqrt(2.0 * config->layers);
        gpt = build(call.context, &builder);
    }
    return gr_leave_status(&call) == GR_OK ? gpt : NULL;
}

gr_gpt *gr_gpt_from_config(gr_module *module, const gr_gpt_config *config) {
    return create(GR_CALL_ON(gr_module_context(module)), (gr_builder){.module = module}, config,
                  false);
}

gr_gpt *gr_gpt_from_weights(gr_module *module, const gr_gpt_config *config,
                            gr_weight_source *source, void *user) {
    if (module && !source)
        return gr_refuse(gr_module_context(module), "%s: the source is NULL", __func__);
    return create(GR_CALL_ON(gr_module_context(module)),
                  (gr_builder){.module = module, .source = source, .user = user}, config, true);
}

gr_gpt *gr_gpt_create(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                      int heads, int layers) {
    gr_gpt_config config = {GR_FAMILY_GPT2, vocabulary, context, width, heads, .layers = layers};
    return create(GR_CALL_ON(gr_module_context(module)), (gr_builder){.module = module}, &config,
                  false);
}

gr_gpt *gr_gpt_create_blank(gr_module *module, int64_t vocabulary, int64_t context, int64_t width,
                            int heads, int layers) {
    gr_gpt_config config = {GR_FAMILY_GPT2, vocabulary, context, width, heads, .layers = layers};
    return create(GR_CALL_ON(gr_module_context(module)), (gr_builder){.module = module}, &config,
                  true);
}

const gr_gpt_config *gr_gpt_config_of(const gr_gpt *gpt) {
    return gpt ? &gpt->config : NULL;
}

static gr_context *context_of(const gr_gpt *gpt) {
    return gpt ? gr_module_context(gpt->module) : NULL;
}

static gr_status set_dropouts(gr_call call, gr_gpt *gpt, const double rates[3]) {
    if (!gpt)
        return GR_INVALID;
    if (!gr_enter(&call))
        return gr_call_status(&call);
    for (int i = 0; i < 3; i++)
        if (!(rates[i] >= 0 && rates[i] < 1))
            gr_refuse(call.context, "the rate must be at least 0 and below 1, not %g", rates[i]);
    if (gr_ok(call.context)) {
        gpt->embedding_dropout = rates[0];
        gpt->attention_dropout = rates[1];
        gpt->residual_dropout = rates[2];
    }
    return gr_leave_status(&call);
}

gr_status gr_gpt_set_dropout(gr_gpt *gpt, double rate) {
    return set_dropouts(GR_CALL_ON(context_of(gpt)), gpt, (double[]){rate, rate, rate});
}

gr_status gr_gpt_set_dropouts(gr_gpt *gpt, double embedding, double attention, double residual) {
    return set_dropouts(GR_CALL_ON(context_of(gpt)), gpt,
                        (double[]){embedding, attention, residual});
}

// ---- Running

// `start` positions have gone before the tokens.
static bool check_tokens(gr_context *context, const gr_gpt *gpt, const gr_tensor *tokens,
                         int64_t start) {
    gr_shape shape = gr_shape_of(tokens);
    if (shape.rank != 2 || gr_is_real(gr_dtype_of(tokens)) || gr_count(tokens) == 0)
        gr_refuse(context, "the tokens must be integers [batch, time], at least one");
    else if (shape.sizes[1] > gpt->config.context - start)
        gr_refuse(context,
                  "a sequence of %" PRId64 " tokens is longer than the context of %" PRId64 "%s",
                  start + shape.sizes[1], gpt->config.context,
                  start > 0 ? "; reset the cache and give it fewer" : "");
    return gr_ok(context);
}

// The tokens' rows, [batch, time, width], to which GPT-2 adds those of their positions.
static gr_tensor *embed(const gr_gpt *gpt, gr_tensor *tokens, gr_tensor *positions) {
    if (!gpt->position_table)
        return gr_gather_rows(gpt->token_table, tokens);
    int64_t time = gr_shape_of(tokens).sizes[1];
    gr_tensor *places = positions ? gr_gather_rows(gpt->position_table, positions)
                                  : gr_slice(gpt->position_table, 0, 0, time, 1);
    return gr_add(gr_gather_rows(gpt->token_table, tokens), places);
}

// What the blocks make of the tokens, normalized: [batch, time, width].
//
// `positions` is [batch, time], or NULL for 0, 1, 2 and so on. `wanted` is NULL, or one place in
// each row, as [batch, 1, 1]. The others are then dropped once the last attention has read them.
static gr_tensor *run_blocks(const gr_gpt *gpt, gr_tensor *tokens, gr_tensor *positions,
                             gr_tensor *wanted, double dropout, gr_pass pass) {
    if (gpt->frequencies) {
        if (!positions)
            positions = gr_arange(pass.context, GR_I32, gr_shape_of(tokens).sizes[1]);
        pass.rotations = gr_rope_rotations(gr_unsqueeze(positions, -1), gpt->frequencies);
    }
    gr_scope scope = gr_scope_begin(pass.context);
    gr_tensor *x = gr_dropout(embed(gpt, tokens, positions), dropout);
    for (int i = 0; i < gpt->config.layers; i++) {
        x = gr_add_attention(gpt->blocks[i], x, &pass);
        if (wanted && i == gpt->config.layers - 1)
            x = gr_gather(x, 1, wanted);
        x = gr_scope_return(scope, gr_add_network(gpt->blocks[i], x, &pass));
    }
    return gr_apply_norm(gpt->final_norm, x);
}

gr_tensor *gr_gpt_forward(const gr_gpt *gpt, gr_tensor *tokens) {
    gr_call call = GR_CALL(tokens);
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    if (!check_tokens(call.context, gpt, tokens, 0))
        return gr_leave(&call, NULL);
    gr_pass pass = {call.context, .attention_dropout = gpt->attention_dropout,
                    .residual_dropout = gpt->residual_dropout};
    gr_tensor *x = run_blocks(gpt, tokens, NULL, NULL, gpt->embedding_dropout, pass);
    return gr_leave(&call, gr_linear_forward(gpt->head, x));
}

// ---- Decoding

gr_cache *gr_gpt_cache(const gr_gpt *gpt, int64_t batch, int64_t capacity) {
    gr_call call = GR_CALL_ON(context_of(gpt));
    if (!gpt || !gr_enter(&call))
        return NULL;
    const gr_gpt_config *config = &gpt->config;
    if (capacity > config->context)
        gr_refuse(call.context, "a capacity of %" PRId64 " is more than the context of %" PRId64,
                  capacity, config->context);
    gr_dtype stored = gr_module_dtype(gpt->module);
    for (int i = 0; i < gr_module_size(gpt->module); i++)
        if (gr_weight_format_of(gr_module_parameter(gpt->module, i)))
            stored = GR_F16;
    gr_shape keys = GR_SHAPE(batch, config->key_heads, capacity, config->head_size);
    gr_cache *cache = gr_cache_create_layers(gpt->module, config->layers, keys, stored);
    gr_bound_cache(cache, config->context);
    return gr_leave_status(&call) == GR_OK ? cache : NULL;
}

// The place of each row's last token, as run_blocks wants it. A row with none gives its first.
static gr_tensor *last_places(gr_context *context, int64_t batch, int64_t time,
                              const int64_t *counts) {
    gr_shape shape = GR_SHAPE(batch, 1, 1);
    if (!counts)
        return gr_full(context, GR_I32, shape, (double)(time - 1));
    gr_tensor *ends = gr_from(context, GR_I64, shape, counts);
    gr_tensor *has_tokens = gr_greater(ends, gr_zeros(context, GR_I64, shape));
    return gr_sub(ends, gr_cast(has_tokens, GR_I64));
}

// Each run of 32 in steps of a 127th of its largest, as a quantized product may round it.
static gr_tensor *rounded_to_8_bits(gr_tensor *x) {
    gr_tensor *runs = gr_reshape(x, GR_SHAPE(-1, 32));
    gr_tensor *largest = gr_sqrt(gr_shift(gr_max(gr_mul(runs, runs), 1), 1e-30));
    gr_tensor *step = gr_unsqueeze(gr_scale(largest, 1.0 / 127), 1);
    gr_tensor *codes = gr_cast(gr_shift(gr_div(runs, step), 128.5), GR_I32);
    return gr_reshape(gr_mul(gr_shift(gr_cast(codes, GR_F32), -128), step), gr_shape_of(x));
}

// GPT-2's logits lie near −100, where the bf16s are 0.5 apart: too coarse to choose a token by.
// They come from a few inputs that dwarf the rest, so that 8 bits are too coarse for the rest too.
// A quantized head therefore gets x as two rows: one that rounding leaves as it is, and what that
// lacks. The weights are still read once.
static gr_tensor *logits_of(const gr_gpt *gpt, gr_tensor *x) {
    if (!gpt->splits_head_input)
        return gr_linear_unrounded(gpt->head, x);
    gr_tensor *coarse = rounded_to_8_bits(x);
    gr_tensor *both = gr_concat((gr_tensor *[]){coarse, gr_sub(x, coarse)}, 2, 0);
    gr_tensor *parts = gr_linear_unrounded(gpt->head, both);
    int64_t batch = gr_shape_of(x).sizes[0];
    return gr_add(gr_slice(parts, 0, 0, batch, 1), gr_slice(parts, 0, batch, 2 * batch, 1));
}

static gr_tensor *decode(gr_call call, const gr_gpt *gpt, const int64_t *counts, gr_cache *cache,
                         bool only_last) {
    if (!gr_enter_layer(&call, gpt))
        return NULL;
    gr_context *context = call.context;
    gr_tensor *tokens = call.inputs[0];
    int64_t batch = gr_shape_of(tokens).sizes[0], time = gr_shape_of(tokens).sizes[1];
    if (!gr_check_cache(context, cache) ||
        !check_tokens(context, gpt, tokens, gr_cache_length(cache)) ||
        !gr_check_counts(context, counts, batch, time))
        return gr_leave(&call, NULL);

    bool recording = gr_record_gradients(context, false);
    gr_tensor *positions = gr_cache_begin(cache, gpt->config.layers, batch, time, counts);
    gr_tensor *wanted = only_last && time > 1 ? last_places(context, batch, time, counts) : NULL;
    gr_tensor *x =
        run_blocks(gpt, tokens, positions, wanted, 0, (gr_pass){context, .cache = cache});
    if (only_last)
        x = gr_reshape(x, GR_SHAPE(batch, gpt->config.width));
    gr_tensor *logits = logits_of(gpt, x);
    gr_cache_end(cache);
    gr_record_gradients(context, recording);
    return gr_leave(&call, logits);
}

gr_tensor *gr_gpt_decode(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, NULL, cache, false);
}

gr_tensor *gr_gpt_next(const gr_gpt *gpt, gr_tensor *tokens, gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, NULL, cache, true);
}

gr_tensor *gr_gpt_next_ragged(const gr_gpt *gpt, gr_tensor *tokens, const int64_t *counts,
                              gr_cache *cache) {
    return decode(GR_CALL(tokens), gpt, counts, cache, true);
}
