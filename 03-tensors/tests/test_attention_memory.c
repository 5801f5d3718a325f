// Attention and decoding, with each of their requests for the device's memory refused in turn.
#include "base/alloc.h"
#include "support.h"
#include "tensor/core.h"

#include <gradus/gpt.h>

static const gr_backend_ops *real_ops;
static int requests_left = -1; // before the one that is refused

static gr_buffer *allocate(gr_backend *backend, size_t bytes, gr_error *error) {
    if (requests_left-- != 0)
        return real_ops->allocate(backend, bytes, error);
    gr_no_memory(error);
    return NULL;
}

// Runs `work` until it gets through, and returns what it then gives.
static gr_tensor *refuse_each_request(gr_tensor *(*work)(void)) {
    static gr_backend_ops grudging;
    real_ops = context->backend->ops;
    grudging = *real_ops;
    grudging.allocate = allocate;
    context->backend->ops = &grudging;
    gr_tensor *result = NULL;
    for (int granted = 0; requests_left < 0; granted++) {
        gr_clear_error(context);
        gr_scope scope = gr_scope_begin(context);
        requests_left = granted;
        result = gr_scope_return(scope, work());
        assert_int_equal(gr_synchronize(context), requests_left < 0 ? GR_NO_MEMORY : GR_OK);
        assert_true(granted > 0 || requests_left < 0);
    }
    requests_left = -1;
    context->backend->ops = real_ops;
    return result;
}

static void assert_equal_tensors(gr_tensor *got, gr_tensor *expected) {
    double *values = values_of(expected);
    assert_array(got, values, gr_count(expected), 0);
    gr_free(values);
}

static double dropout;

static gr_tensor *attend(void) {
    gr_seed(context, 1);
    gr_tensor *x = gr_require_grad(gr_uniform(context, GR_F32, GR_SHAPE(1, 2, 3, 2), -1, 1));
    gr_tensor *shared = gr_slice(x, 1, 0, 1, 1), *mask = VECTOR(0, 1, 2);
    gr_tensor *out = gr_scaled_dot_product_attention(x, shared, shared, mask, dropout, true, 0,
                                                     gr_full(context, GR_I64, GR_SHAPE(1), 2));
    gr_backward(gr_sum(out, GR_ALL_AXES));
    return gr_grad(x);
}

TEST_ON_REF(attention_fails_cleanly) {
    for (int i = 0; i < 4; i++) {
        dropout = i % 2 ? 0.25 : 0;
        gr_set_precision(context, i / 2 ? GR_PRECISION_BF16 : GR_PRECISION_F32);
        assert_equal_tensors(refuse_each_request(attend), attend());
    }
}

static gr_gpt *gpt;
static gr_cache *cache;
static gr_tensor *tokens;

static gr_tensor *train(void) {
    gr_tensor *loss = gr_cross_entropy(gr_gpt_forward(gpt, tokens), tokens);
    gr_backward(loss);
    return loss;
}

static gr_tensor *make_cache(void) {
    cache = gr_gpt_cache(gpt, 1, 4);
    return NULL;
}

static gr_tensor *decode(void) {
    return gr_gpt_next(gpt, tokens, cache);
}

TEST_ON_REF(a_gpt_fails_cleanly_and_adds_nothing_to_its_cache) {
    gpt = gr_gpt_create(gr_module_create(context, GR_F32), 5, 4, 4, 2, 2);
    tokens = gr_unsqueeze(gr_arange(context, GR_I32, 2), 0);
    assert_equal_tensors(refuse_each_request(train), train());

    refuse_each_request(make_cache);
    decode();
    gr_tensor *logits = refuse_each_request(decode);
    assert_int_equal(gr_cache_length(cache), 4);
    gr_cache_reset(cache);
    decode();
    assert_equal_tensors(logits, decode());
}
