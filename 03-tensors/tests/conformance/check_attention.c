// Attention's values and gradients against loops over doubles. A kernel's tiles are 16 to 128
// positions wide, so the lengths end inside a tile, and some span more than one of the widest.
//
// The sizes are: batch, heads, key heads, queries, keys, head size.
#include "attention_trial.h"

#include <float.h>
#include <math.h>

static void in_each_type(const char *name, attention_trial t) {
    static const gr_dtype types[] = {GR_F32, GR_F16, GR_BF16};
    describe_case("%s", name);
    for (size_t i = 0; i < GR_COUNT(types); i++) {
        t.dtype = types[i];
        run_attention_trial(t);
    }
}

#define IN_EACH_TYPE(name, ...) in_each_type(name, (attention_trial){.dtype = GR_F32, __VA_ARGS__})
#define IN_ONE_TYPE(name, ...) \
    (describe_case(name), run_attention_trial((attention_trial){.dtype = __VA_ARGS__}))
#define LENGTHS(...) .lengths = ((const int32_t[]){__VA_ARGS__})

TEST_ON_DEVICE(attention_is_causal_over_several_tiles) {
    int64_t time = scaled(261, 133), heads = scaled(2, 1);
    IN_EACH_TYPE("as in a GPT", 1, heads, heads, time, time, 64, GR_CAUSAL_FROM_START,
                 .layout = PACKED);
}

TEST_ON_DEVICE(attention_takes_any_lengths) {
    IN_EACH_TYPE("one of each", 1, 1, 1, 1, 1, 8);
    IN_EACH_TYPE("more keys", 1, 2, 2, 19, 131, 16, .scale = -0.3);
    IN_EACH_TYPE("more queries", 2, 1, 1, 131, 7, 16, GR_CAUSAL_FROM_START);
    IN_EACH_TYPE("keys that no query sees", 1, 1, 1, 9, 131, 16, GR_CAUSAL_FROM_START);
    IN_EACH_TYPE("queries before the first key", 1, 1, 1, 70, 21, 16, GR_CAUSAL_TO_END);
    IN_EACH_TYPE("whole tiles", 1, 1, 1, 64, scaled(128, 64), 32, GR_CAUSAL_TO_END);
}

TEST_ON_DEVICE(attention_takes_any_head_size) {
    static const int64_t sizes[] = {1, 24, 80, 128};
    for (size_t i = 0; i < GR_COUNT(sizes); i++)
        IN_EACH_TYPE("a head size", 1, 1, 1, scaled(67, 18), scaled(70, 35), sizes[i],
                     GR_CAUSAL_TO_END);
    IN_ONE_TYPE("wider than any kernel", GR_BF16, 1, 1, 1, 18, 35, 130, GR_CAUSAL_TO_END);
    IN_ONE_TYPE("values of another size", GR_F32, 1, 2, 1, 5, 9, 8, .value_size = 3);
}

TEST_ON_DEVICE(attention_takes_any_strides) {
    IN_EACH_TYPE("packed", 2, 2, 2, 11, 11, 24, .layout = PACKED);
    IN_EACH_TYPE("misaligned", 2, 2, 1, 11, 19, 16, .mask = ADDITIVE_MASK, .layout = MISALIGNED);
    IN_EACH_TYPE("time last", 2, 2, 1, 11, 19, 16, .mask = BOOLEAN_MASK, .layout = TIME_LAST);
}

TEST_ON_DEVICE(attention_obeys_each_kind_of_mask) {
    int64_t queries = scaled(70, 13), keys = scaled(199, 101);
    IN_EACH_TYPE("boolean", 2, 1, 1, queries, keys, 16, .mask = BOOLEAN_MASK);
    IN_EACH_TYPE("additive", 1, 2, 2, queries, keys, 16, .mask = ADDITIVE_MASK);
    IN_EACH_TYPE("a bias for each key", 2, 1, 1, 67, 67, 8, GR_CAUSAL_FROM_START, KEY_BIAS);
}

TEST_ON_DEVICE(attention_shares_keys_among_heads) {
    int64_t time = scaled(70, 18);
    IN_EACH_TYPE("in groups of 3", 2, 6, 2, time, time, 16, GR_CAUSAL_FROM_START);
    IN_EACH_TYPE("one for all", 1, 4, 1, 5, 67, 16, .mask = ADDITIVE_MASK);
}

TEST_ON_DEVICE(attention_ignores_what_lies_past_a_length) {
    IN_EACH_TYPE("any length", 5, 1, 1, 5, 131, 8, LENGTHS(0, 65, INT32_MIN, 1, INT32_MAX));
    IN_EACH_TYPE("padded sequences", 2, 1, 1, 67, 67, 8, GR_CAUSAL_FROM_START, LENGTHS(64, 30));
    IN_EACH_TYPE("a prompt in a cache", 3, 2, 1, 18, 131, 8, GR_CAUSAL_TO_END, BOOLEAN_MASK,
                 LENGTHS(70, 11, 200));
}

TEST_ON_DEVICE(attention_decodes_from_a_long_cache) {
    int32_t capacity = (int32_t)scaled(2100, 600);
    IN_EACH_TYPE("one query", 3, 2, 1, 1, capacity, scaled(64, 32), GR_CAUSAL_TO_END,
                 LENGTHS(capacity - 71, 3, 0), .forward_only = true, .twice = true);
    IN_EACH_TYPE("three queries", 1, 2, 2, 3, capacity, 24, GR_CAUSAL_TO_END, KEY_BIAS,
                 LENGTHS(258), .forward_only = true);
    IN_EACH_TYPE("one query, and its gradient", 1, 2, 1, 1, 131, 16);
}

TEST_ON_DEVICE(attention_repeats_to_the_bit) {
    int64_t time = scaled(150, 67);
    IN_EACH_TYPE("twice", 1, 2, 1, time, time, 16, .twice = true);
}

// The scores reach about ±200, and exp overflows f32 at 89.
TEST_ON_DEVICE(attention_survives_large_scores) {
    IN_ONE_TYPE("large scores", GR_BF16, 1, 1, 1, 17, 131, 8, .scale = 16, .forward_only = true);
    IN_ONE_TYPE("large scores", GR_F32, 1, 1, 1, 17, 131, 8, .scale = 16, .forward_only = true);
}

TEST_ON_DEVICE(attention_in_f64_is_as_exact) {
    if (!device_has(GR_F64))
        skip();
    IN_ONE_TYPE("f64", GR_F64, 2, 2, 1, 9, 21, 5, GR_CAUSAL_TO_END, KEY_BIAS, LENGTHS(20, 4));
}

TEST_ON_DEVICE(attention_has_gradients_on_the_tape) {
    attention_trial t = {GR_F32, 2, 4, 2, 9, 12, 8, GR_CAUSAL_TO_END, KEY_BIAS, LENGTHS(12, 7)};
    describe_case("as one instruction");
    run_attention_on_tape(t, false);
    run_attention_on_tape(
        (attention_trial){GR_BF16, 1, 2, 2, 9, 9, 8, GR_CAUSAL_FROM_START, .layout = PACKED},
        false);
    describe_case("composed, for the mask's gradient");
    t.mask = ADDITIVE_MASK;
    run_attention_on_tape(t, true);
}

// Each query sees 8 equal scores, so each value gets an eighth of each query's gradient. The last
// mask hides every key.
TEST_ON_DEVICE(attention_has_gradients_under_a_huge_finite_mask) {
    static const double masks[] = {-1e9, -FLT_MAX, -3e6, -INFINITY};
    static const gr_dtype types[] = {GR_F32, GR_BF16};
    for (size_t i = 0; i < 4 * GR_COUNT(masks); i++) {
        gr_dtype dtype = types[i % 2];
        int64_t queries = i / 2 % 2 ? 1 : 16;
        double mask = masks[i / 4], share = isinf(mask) ? 0 : (double)queries / 8;
        describe_case("%d queries in %s under %g", (int)queries, gr_element_name(dtype), mask);
        gr_tensor *values = gr_require_grad(gr_full(context, dtype, GR_SHAPE(1, 1, 8, 16), 1));
        gr_tensor *out = gr_scaled_dot_product_attention(
            gr_zeros(context, dtype, GR_SHAPE(1, 1, queries, 16)), gr_detach(values), values,
            gr_full(context, GR_F32, GR_SHAPE(8), mask), 0, GR_CAUSAL_OFF, 0, NULL);
        gr_backward(gr_sum(out, GR_ALL_AXES));
        assert_close(gr_item(gr_mean(gr_grad(values), GR_ALL_AXES)), share,
                     dtype == GR_F32 ? 1e-6 : 1e-2);
    }
}

TEST_ON_DEVICE(attention_hides_a_key_whose_mask_overflows) {
    if (!device_has(GR_F64))
        skip();
    gr_tensor *x = gr_full(context, GR_F32, GR_SHAPE(1, 1, 1, 1), 3);
    gr_tensor *mask = gr_full(context, GR_F64, GR_SCALAR, -DBL_MAX);
    for (int drops = 0; drops <= 1; drops++)
        assert_values(
            gr_scaled_dot_product_attention(x, x, x, mask, drops * 1e-9, GR_CAUSAL_OFF, 0, NULL), 0,
            0);
}

int check_attention(void) {
    return RUN_TESTS();
}
