// What a decoder's configuration stands for: its defaults, its names and RoPE's frequencies.
#include "models/decoder.h"

#include <inttypes.h>
#include <math.h>

const gr_part_names *gr_names_of(const gr_gpt_config *config) {
    static const gr_part_names families[] = {
        [GR_FAMILY_GPT2] = {"wte", "h", "ln_f", "ln_1", "attn", "ln_2", NULL, "mlp.c_fc",
                            "mlp.c_proj"},
        [GR_FAMILY_LLAMA] = {"model.embed_tokens", "model.layers", "model.norm", "input_layernorm",
                             "self_attn", "post_attention_layernorm", "mlp.gate_proj",
                             "mlp.up_proj", "mlp.down_proj"},
    };
    return &families[config->family];
}

static bool check_positive(gr_context *context, const char *what, double value) {
    if (!(value > 0 && isfinite(value)))
        gr_refuse(context, "%s must be finite and above 0, not %g", what, value);
    return gr_ok(context);
}

static void complete_real(gr_context *context, const char *what, double *value, double usual) {
    if (*value == 0)
        *value = usual;
    check_positive(context, what, *value);
}

static bool complete_gpt2(gr_context *context, gr_gpt_config *config) {
    if (!gr_check_heads(context, config->width, config->heads))
        return false;
    const gr_rope_config *rope = &config->rope;
    if (config->key_heads != config->heads)
        gr_refuse(context, "GPT-2 has no grouped heads, so key_heads must be 0");
    else if (config->head_size * config->heads != config->width)
        gr_refuse(context, "GPT-2's heads divide its width, so head_size must be 0");
    else if (config->qk_norm)
        gr_refuse(context, "GPT-2 has no qk_norm");
    else if (rope->theta != 0 || rope->factor != 0 || rope->original_context != 0 ||
             rope->divisors || rope->interleaved)
        gr_refuse(context, "GPT-2 has no rope");
    config->qkv_bias = config->output_bias = config->mlp_bias = true;
    return gr_ok(context);
}

static bool complete_llama(gr_context *context, gr_gpt_config *config) {
    gr_rope_config *rope = &config->rope;
    if (config->heads % config->key_heads != 0)
        gr_refuse(context, "%d heads do not share %d key heads evenly", config->heads,
                  config->key_heads);
    else if (config->head_size % 2 != 0)
        gr_refuse(context, "RoPE turns pairs, so the head size must be even, not %" PRId64,
                  config->head_size);
    complete_real(context, "RoPE's theta", &rope->theta, 10000);
    complete_real(context, "RoPE's factor", &rope->factor, 1);
    if (rope->original_context != 0 &&
        gr_check_size(context, "RoPE's original context", rope->original_context) &&
        check_positive(context, "RoPE's low frequency factor", rope->low_frequency_factor) &&
        check_positive(context, "RoPE's high frequency factor", rope->high_frequency_factor) &&
        rope->high_frequency_factor < rope->low_frequency_factor)
        gr_refuse(context, "RoPE's high frequency factor must not be below the low one");
    for (int64_t i = 0; rope->divisors && gr_ok(context) && i < config->head_size / 2; i++)
        check_positive(context, "each of RoPE's divisors", rope->divisors[i]);
    return gr_ok(context);
}

static bool complete_sizes(gr_context *context, gr_gpt_config *config) {
    if (!gr_check_size(context, "the vocabulary", config->vocabulary) ||
        !gr_check_size(context, "the context", config->context) ||
        !gr_check_size(context, "the number of layers", config->layers) ||
        !gr_check_size(context, "the width", config->width) ||
        !gr_check_size(context, "the number of heads", config->heads))
        return false;
    if (config->head_size == 0 && gr_check_heads(context, config->width, config->heads))
        config->head_size = config->width / config->heads;
    if (config->key_heads == 0)
        config->key_heads = config->heads;
    if (config->hidden == 0)
        config->hidden = 4 * config->width;
    return gr_check_size(context, "the head size", config->head_size) &&
           gr_check_size(context, "the number of key heads", config->key_heads) &&
           gr_check_size(context, "the MLP's width", config->hidden);
}

bool gr_complete_config(gr_context *context, gr_gpt_config *config) {
    if ((unsigned)config->family > GR_FAMILY_LLAMA)
        gr_refuse(context, "%d is not a family", (int)config->family);
    else if ((unsigned)config->activation > GR_ACTIVATION_SILU)
        gr_refuse(context, "%d is not an activation", (int)config->activation);
    if (!complete_sizes(context, config))
        return false;
    bool is_llama = config->family == GR_FAMILY_LLAMA;
    if (config->activation == GR_ACTIVATION_OF_FAMILY)
        config->activation = is_llama ? GR_ACTIVATION_SILU : GR_ACTIVATION_GELU_TANH;
    complete_real(context, "epsilon", &config->epsilon, 1e-5);
    complete_real(context, "the deviation", &config->deviation, 0.02);
    complete_real(context, "the attention scale", &config->attention_scale,
                  sqrt(1 / (double)config->head_size));
    return is_llama ? complete_llama(context, config) : complete_gpt2(context, config);
}

double gr_unscaled_share(const gr_rope_config *rope, double frequency) {
    double turns = (double)rope->original_context * frequency / (2 * M_PI);
    double low = rope->low_frequency_factor, high = rope->high_frequency_factor;
    if (rope->original_context == 0 || turns < low)
        return 0;
    return turns >= high ? 1 : (turns - low) / (high - low);
}

// Each step rounds to f32, as in transformers: at position 100,000 a frequency's last bit is worth
// a third of a degree.
void gr_rope_frequencies(const gr_gpt_config *config, float *frequencies) {
    const gr_rope_config *rope = &config->rope;
    for (int64_t i = 0; i < config->head_size / 2; i++) {
        float exponent = (float)(2 * i) / (float)config->head_size;
        float frequency = 1 / (float)pow(rope->theta, exponent);
        double share = gr_unscaled_share(rope, frequency);
        frequencies[i] = (float)(share * frequency + (1 - share) * frequency / rope->factor);
        if (rope->divisors)
            frequencies[i] /= rope->divisors[i];
    }
}
