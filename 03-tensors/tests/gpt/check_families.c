// What a configuration makes of the decoder, against transformers: see
// common/peers/make_decoder_fixture.py.
#include "models/decoder.h"
#include "peers/fixture.h"
#include "suite.h"

#include <gradus/quantize.h>

#include <math.h>
#include <string.h>

enum { LLAMA, QWEN2, QWEN3, GPT2, FAMILIES };

static const char *const names[] = {"llama", "qwen2", "qwen3", "gpt2"};
static const gr_gpt_config families[] = {
    {GR_FAMILY_LLAMA, VOCABULARY, 64, WIDTH, HEADS, LAYERS, .hidden = 12, .epsilon = 0.01,
     .separate_head = true, .qkv_bias = true, .output_bias = true, .mlp_bias = true, .key_heads = 1,
     .head_size = 8, .rope = {.theta = 100, 8, 32, 1, 4}},
    {GR_FAMILY_LLAMA, VOCABULARY, 64, WIDTH, HEADS, 1, .hidden = 12, .qkv_bias = true,
     .rope.factor = 2},
    {GR_FAMILY_LLAMA, VOCABULARY, 64, WIDTH, 4, LAYERS, .hidden = 12, .epsilon = 1e-6,
     .key_heads = 2, .head_size = 4, .qk_norm = true, .rope.theta = 50},
    {GR_FAMILY_GPT2, VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS, .hidden = 12, .epsilon = 0.01,
     .activation = GR_ACTIVATION_GELU, .attention_scale = 1, .scale_by_layer = true,
     .separate_head = true},
};

static gr_fixture fixture;

static gr_tensor *load(const char *group, const char *part, gr_dtype dtype) {
    const gr_fixture_array *array = gr_fixture_get(&fixture, group, part);
    gr_shape shape = {.rank = array->rank};
    memcpy(shape.sizes, array->sizes, sizeof array->sizes);
    describe_case("%s", array->name);
    return tensor_of(context, dtype, shape, array->values);
}

static gr_tensor *from_fixture(void *family, const char *name, gr_shape shape) {
    (void)shape;
    return load(family, name, GR_F32);
}

// As GGUF's llama files have them: the rows of a head's two halves take turns.
static gr_tensor *interleaved(void *family, const char *name, gr_shape shape) {
    gr_tensor *weight = load(family, name, GR_F32);
    if (!strstr(name, "q_proj") && !strstr(name, "k_proj"))
        return weight;
    gr_tensor *halves = gr_reshape(weight, GR_SHAPE(shape.sizes[0] / 8, 2, 4, -1));
    return gr_reshape(gr_transpose(halves, 1, 2), shape);
}

static model build(const gr_gpt_config *config, gr_weight_source *source, const char *family) {
    gr_module *module = gr_module_create(context, GR_F32);
    return (model){module, gr_gpt_from_weights(module, config, source, (void *)family)};
}

static void check_family(int family, gr_tensor *text) {
    model m = build(&families[family], from_fixture, names[family]);
    gr_tensor *logits = load(names[family], "logits", GR_F32);
    assert_same(gr_gpt_forward(m.gpt, span(text, 0, CONTEXT)), logits, 1e-5);
    gr_cache *cache = gr_gpt_cache(m.gpt, BATCH, CONTEXT);
    assert_same(gr_gpt_decode(m.gpt, span(text, 0, 5), cache), span(logits, 0, 5), 1e-5);
    assert_same(gr_gpt_decode(m.gpt, span(text, 5, 6), cache), span(logits, 5, 6), 1e-5);

    char group[16];
    snprintf(group, sizeof group, "%s_grad", names[family]);
    gr_backward(loss_of(&m, text));
    for (int i = 0; i < gr_module_size(m.module); i++)
        assert_same(gr_grad(gr_module_parameter(m.module, i)),
                    load(group, gr_module_name(m.module, i), GR_F32), 1e-5);
}

// GGUF turns Llama 3's scaling into a divisor for each frequency.
static void check_gguf_form(gr_tensor *text) {
    double share = (32 * pow(100, -0.25) / (2 * M_PI) - 1) / (4 - 1);
    float divisors[] = {1, (float)(1 / (share + (1 - share) / 8)), 8, 8};
    gr_gpt_config config = families[LLAMA];
    config.rope = (gr_rope_config){100, .divisors = divisors, .interleaved = true};
    model m = build(&config, interleaved, "llama");
    divisors[3] = 0; // the model has its own
    assert_true(gr_gpt_config_of(m.gpt)->rope.divisors[3] == 8);
    assert_same(gr_gpt_forward(m.gpt, span(text, 0, CONTEXT)), load("llama", "logits", GR_F32),
                1e-5);
}

// An error of one bit in a frequency or an angle would show here as up to 0.008.
static void check_far_positions(void) {
    float frequencies[32];
    gr_rope_frequencies(&(gr_gpt_config){.head_size = 64, .rope = {.theta = 5e5, 32, 8192, 1, 4}},
                        frequencies);
    gr_tensor *rotations = gr_rope_rotations(load("far", "positions", GR_I32),
                                             gr_from(context, GR_F32, GR_SHAPE(32), frequencies));
    gr_tensor *entries = gr_reshape(rotations, GR_SHAPE(-1, 4 * 32));
    assert_same(span(entries, 0, 32), load("far", "cosines", GR_F32), 2e-5);
    assert_same(span(entries, 32, 64), load("far", "sines", GR_F32), 2e-5);
}

TEST_ON_DEVICE(each_family_agrees_with_transformers) {
    fixture = gr_fixture_open(GR_FIXTURE_DIR "/transformers_decoders.txt");
    gr_tensor *text = load("all", "text", GR_I32);
    for (int family = 0; family < FAMILIES; family++)
        check_family(family, text);
    check_gguf_form(text);
    check_far_positions();
    gr_fixture_close(&fixture);
}

TEST_ON_DEVICE(a_llama_learns_with_dropout_and_in_bf16) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_gpt_config config = families[QWEN3];
    config.layers = 1, config.deviation = 0.3;
    model m = {module, gr_gpt_from_config(module, &config)};
    gr_tensor *text = random_tokens(1, 4), *plain = gr_gpt_forward(m.gpt, text);
    for (int i = 0; i < 3; i++) {
        gr_gpt_set_dropouts(m.gpt, i == 0 ? 0.5 : 0, i == 1 ? 0.5 : 0, i == 2 ? 0.5 : 0);
        assert_true(largest_difference(gr_gpt_forward(m.gpt, text), plain) > 1e-2);
    }
    gr_gpt_set_dropout(m.gpt, 0.02);
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_optimizer *optimizer = gr_adamw(module, 0.05);
    double first = train_step(&m, optimizer, text), last = first;
    for (int step = 0; step < 4; step++)
        last = train_step(&m, optimizer, text);
    assert_true(last < first / 2);
}

#define assert_bad_config(family, change, part)                                               \
    do {                                                                                      \
        gr_gpt_config config = families[family];                                              \
        config.change;                                                                        \
        assert_refused(gr_gpt_from_config(gr_module_create(context, GR_F32), &config), part); \
    } while (0)

TEST_ON_DEVICE(bad_configurations_are_refused) {
    assert_bad_config(LLAMA, family = 2, "2 is not a family");
    assert_bad_config(LLAMA, activation = 9, "9 is not an activation");
    assert_bad_config(LLAMA, hidden = -1, "the MLP's width must be from 1");
    assert_bad_config(LLAMA, epsilon = NAN, "epsilon must be finite and above 0");
    assert_bad_config(QWEN3, key_heads = 3, "4 heads do not share 3 key heads evenly");
    assert_bad_config(QWEN3, head_size = 5, "the head size must be even, not 5");
    assert_bad_config(QWEN2, heads = 3, "a width of 8 does not divide into 3 heads");
    assert_bad_config(LLAMA, rope.theta = -1, "RoPE's theta must be finite and above 0");
    assert_bad_config(LLAMA, rope.high_frequency_factor = 0.5, "must not be below the low one");
    assert_bad_config(QWEN2, rope.divisors = ((float[]){1, 0}), "each of RoPE's divisors");
    assert_bad_config(GPT2, key_heads = 1, "GPT-2 has no grouped heads");
    assert_bad_config(GPT2, head_size = 8, "head_size must be 0");
    assert_bad_config(GPT2, qk_norm = true, "GPT-2 has no qk_norm");
    assert_bad_config(GPT2, rope.theta = 1e4, "GPT-2 has no rope");
    assert_refused(gr_gpt_from_config(gr_module_create(context, GR_F32), NULL), "is NULL");
}

// ---- Weights from a source

static gr_tensor *nothing(void *user, const char *name, gr_shape shape) {
    (void)user, (void)name, (void)shape;
    return NULL;
}

static gr_tensor *always(void *tensor, const char *name, gr_shape shape) {
    (void)name, (void)shape;
    return tensor;
}

TEST_ON_DEVICE(a_missing_or_misshapen_weight_is_named) {
    gr_module *module = gr_module_create(context, GR_F32);
    assert_refused(gr_gpt_from_weights(module, &families[LLAMA], nothing, NULL),
                   "there is no weight \"model.embed_tokens.weight\"");
    gr_tensor *table = gr_zeros(context, GR_F32, GR_SHAPE(VOCABULARY, WIDTH));
    assert_refused(gr_gpt_from_weights(module, &families[LLAMA], always, table),
                   "\"model.layers.0.input_layernorm.weight\" has shape [11, 8], not [8]");
    assert_ptr_equal(gr_module_find(module, "model.embed_tokens.weight")->storage, table->storage);
}

// The weights of another module, in f16.
static gr_tensor *in_f16(void *module, const char *name, gr_shape shape) {
    (void)shape;
    return gr_quantize(gr_module_find(module, name), "f16");
}

TEST_ON_DEVICE(formatted_weights_decode_take_an_adapter_and_widen_to_merge) {
    gr_gpt_config config = families[LLAMA];
    config.layers = 1;
    model plain = create_decoder(&config);
    for (int i = 0; i < gr_module_size(plain.module); i++)
        overwrite(gr_module_parameter(plain.module, i),
                  in_f16(plain.module, gr_module_name(plain.module, i), GR_SCALAR));
    gr_module *module = gr_module_create(context, GR_F32);
    model m = {module, gr_gpt_from_weights(module, &config, in_f16, plain.module)};
    gr_tensor *query = gr_module_find(module, "model.layers.0.self_attn.q_proj.weight");
    assert_string_equal(gr_weight_format_of(query), "f16");
    assert_refused(gr_module_freeze(module, "lm_head", false), "cannot be trained");

    gr_tensor *text = random_tokens(BATCH, 4), *logits = gr_gpt_forward(plain.gpt, text);
    assert_same(gr_gpt_forward(m.gpt, text), logits, 1e-5);
    gr_tensor *cached = gr_gpt_decode(m.gpt, text, gr_gpt_cache(m.gpt, BATCH, 4));
    assert_same(cached, logits, 4 * epsilon_of(GR_F16));
    assert_true(largest_difference(cached, logits) > 1e-5); // so that cache is in f16

    gr_lora_attach(module, "q_proj", 2, 4);
    gr_lora_attach(module, "lm_head", 2, 4);
    train_step(&m, gr_adamw(module, 0.1), text);
    gr_tensor *adapted = gr_gpt_forward(m.gpt, text);
    assert_true(largest_difference(adapted, logits) > 1e-2);
    assert_same(gr_gpt_decode(m.gpt, text, NULL), adapted, 1e-5);
    gr_lora_merge(module);
    assert_same(gr_gpt_forward(m.gpt, text), adapted, 1e-5);
    assert_null(gr_weight_format_of(query));
    assert_non_null(gr_weight_format_of(gr_module_find(module, "model.embed_tokens.weight")));
}

TEST_ON_DEVICE(a_tied_head_takes_no_adapter) {
    assert_refused(gr_lora_attach(create_decoder(&families[QWEN2]).module, "lm_head", 2, 4),
                   "no linear layer is named \"lm_head\"");
}

TEST_ON_DEVICE(the_decoders_parts_refuse_what_does_not_fit) {
    gr_tensor *x = gr_zeros(context, GR_F32, GR_SHAPE(3, 4)), *two = VECTOR(1, 2);
    gr_tensor *positions = gr_arange(context, GR_I32, 3);
    gr_tensor *rotations = gr_rope_rotations(positions, two);
    assert_refused(gr_rope_rotations(two, two), "the positions must be integers");
    assert_refused(gr_rope_rotations(positions, x), "the frequencies must be a vector of reals");
    gr_tensor *pairs = gr_reshape(x, GR_SHAPE(3, 2, 2));
    assert_refused(gr_rope(x, rotations), "the input must be [..., 2, pairs]");
    assert_refused(gr_rope(gr_slice(pairs, 2, 0, 1, 1), rotations), "must be [..., 2, 2, pairs]");
    assert_refused(gr_rope(gr_slice(pairs, 0, 0, 1, 1), rotations),
                   "that broadcast to the input's");
    assert_refused(gr_rope(pairs, gr_require_grad(rotations)), "the rotations get no gradient");
    assert_refused(gr_rms_norm(x, two, 0), "the weight must be as long as the input's last axis");
    assert_refused(gr_packed_attention(gr_unsqueeze(x, 0), 1, 0, 0), "[batch, time, 3 · width]");
    gr_module *module = gr_module_create(context, GR_F32);
    assert_refused(gr_linear_from(module, "a", two, NULL), "must be [outputs, inputs]");
    assert_refused(gr_linear_from(module, "a", x, two), "one element for each output");
    assert_refused(gr_linear_unrounded(gr_linear_from(module, "a", x, NULL), two), "4 inputs");
}
