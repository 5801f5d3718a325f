// gr_scaled_dot_product_attention as a user calls it. The conformance suite tries its sizes.
#include "backend/attention.h"
#include "base/alloc.h"
#include "peers/fixture.h"
#include "suite.h"
#include "tensor/core.h"

#include <math.h>
#include <string.h>

#define attention gr_scaled_dot_product_attention

// ---- Against PyTorch: see common/peers/make_attention_fixture.py

typedef struct peer_case {
    const char *name;
    gr_causal causal;
    double scale;
} peer_case;

static gr_fixture fixture;

static gr_tensor *load(const char *name, const char *part, gr_dtype dtype) {
    if (!gr_fixture_has(&fixture, name, part))
        return NULL;
    const gr_fixture_array *array = gr_fixture_get(&fixture, name, part);
    gr_shape shape = {.rank = array->rank};
    memcpy(shape.sizes, array->sizes, sizeof array->sizes);
    describe_case("%s, to an epsilon of %g", array->name, epsilon_of(dtype));
    return tensor_of(context, dtype, shape, array->values);
}

// `rounding` is the type in which attention's operands are stored.
static void check_case(peer_case c, gr_dtype dtype, gr_dtype rounding) {
    double tolerance = rounding == GR_F32 ? 1e-5 : 4 * epsilon_of(rounding);
    gr_tensor *query = gr_require_grad(load(c.name, "query", dtype));
    gr_tensor *key = gr_require_grad(load(c.name, "key", dtype));
    gr_tensor *value = gr_require_grad(load(c.name, "value", dtype));
    gr_tensor *mask = load(c.name, "mask", strcmp(c.name, "boolean") == 0 ? GR_U8 : dtype);
    bool learns_mask = gr_fixture_has(&fixture, c.name, "mask_grad");
    gr_tensor *out = attention(query, key, value, learns_mask ? gr_require_grad(mask) : mask, 0,
                               c.causal, c.scale, load(c.name, "lengths", GR_I64));
    gr_backward(gr_sum(gr_mul(out, load(c.name, "out_grad", dtype)), GR_ALL_AXES));
    assert_same(out, load(c.name, "out", GR_F32), tolerance);
    assert_same(gr_grad(query), load(c.name, "query_grad", GR_F32), tolerance);
    assert_same(gr_grad(key), load(c.name, "key_grad", GR_F32), tolerance);
    assert_same(gr_grad(value), load(c.name, "value_grad", GR_F32), tolerance);
    if (learns_mask)
        assert_same(gr_grad(mask), load(c.name, "mask_grad", GR_F32), tolerance);
}

TEST_ON_DEVICE(attention_agrees_with_pytorch) {
    static const peer_case cases[] = {
        {"plain", .scale = 0.25},
        {"causal", .causal = true},
        {"upper_left", .causal = GR_CAUSAL_UPPER_LEFT},
        {"lower_right", .causal = GR_CAUSAL_LOWER_RIGHT},
        {"grouped", .causal = true},
        {.name = "boolean"},
        {.name = "additive"},
        {.name = "learned"},
        {.name = "lengths"},
        {.name = "long"},
    };
    fixture = gr_fixture_open(GR_FIXTURE_DIR "/pytorch_attention.txt");
    for (size_t i = 0; i < GR_COUNT(cases); i++)
        check_case(cases[i], GR_F32, GR_F32);
    check_case(cases[4], GR_BF16, GR_BF16);
    check_case(cases[5], GR_F16, GR_F16);
    gr_set_precision(context, GR_PRECISION_BF16);
    for (size_t i = 6; i <= 8; i++)
        check_case(cases[i], GR_F32, GR_BF16);
    gr_fixture_close(&fixture);
}

// ---- Dropout

static gr_tensor *zeros(gr_shape shape) {
    return gr_zeros(context, GR_F32, shape);
}

// The scores are equal and the values are the identity, so the result shows the weights: 1/4 for
// each of four keys, which dropout makes 0 or 1/2. The fifth key lies past the length.
TEST_ON_DEVICE(attention_drops_weights_and_their_gradients) {
    enum { QUERIES = 50 };
    gr_tensor *value = gr_require_grad(F32(GR_SHAPE(1, 1, 5, 4), 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0,
                                           0, 0, 0, 1, NAN, NAN, NAN, NAN));
    gr_tensor *out =
        attention(zeros(GR_SHAPE(1, 1, QUERIES, 1)), F32(GR_SHAPE(1, 1, 5, 1), 1, 2, 3, 4, NAN),
                  value, NULL, 0.5, false, 0, gr_from(context, GR_I32, GR_SHAPE(1), &(int32_t){4}));
    gr_backward(gr_sum(out, GR_ALL_AXES));
    double *weights = values_of(out), totals[5] = {0};
    for (int i = 0; i < 4 * QUERIES; i++) {
        assert_true(weights[i] == 0 || fabs(weights[i] - 0.5) < 1e-6);
        totals[i % 4] += weights[i];
    }
    gr_free(weights);
    assert_close(totals[0] + totals[1] + totals[2] + totals[3], QUERIES, 0.25);
    assert_array(gr_slice(gr_grad(value), 3, 0, 1, 1), totals, 5, 1e-6);
}

// ---- What the layer asks of a back end that has a kernel. This one only takes notes.

static gr_compound compounds[2];
static gr_buffer *read_next[2]; // by the first product after each
static int compound_count;

static bool takes_all(gr_backend *backend, const gr_compound *compound) {
    return backend && compound;
}

static bool take_note(gr_backend *backend, const gr_instruction *work, gr_error *error) {
    (void)backend, (void)error;
    if (work->kind == GR_COMPOUND)
        compounds[compound_count++ % 2] = *work->compound;
    if (work->kind == GR_MATMUL && compound_count > 0 && !read_next[(compound_count - 1) % 2])
        read_next[(compound_count - 1) % 2] = work->in[0].buffer;
    return true;
}

TEST_ON_REF(the_layer_copies_nothing_around_its_two_instructions) {
    static gr_backend_ops watched;
    watched = *context->backend->ops;
    watched.supports = takes_all;
    watched.run = take_note;
    context->backend->ops = &watched;
    gr_attention *layer = gr_attention_create(gr_module_create(context, GR_F32), "a", WIDTH, HEADS);
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *y = gr_attention_forward(layer, zeros(GR_SHAPE(BATCH, CONTEXT, WIDTH)), 0, NULL);
    gr_backward(gr_sum(y, GR_ALL_AXES));
    assert_ok(context);

    gr_attention_work work;
    assert_int_equal(compound_count, 2);
    assert_true(gr_attention_work_of(&compounds[1], &work) && work.backward);
    assert_int_equal(work.dtype, GR_BF16);
    assert_int_equal(work.out_grad->dtype, GR_BF16);
    assert_int_equal(work.out->strides[2], WIDTH);
    assert_ptr_equal(work.query_grad->buffer, work.value_grad->buffer);
    assert_int_equal(work.value_grad->offset, 2 * WIDTH);
    assert_ptr_equal(work.queries->buffer, work.values->buffer);
    assert_ptr_equal(read_next[0], work.out->buffer);
    assert_ptr_equal(read_next[1], work.query_grad->buffer);
}

// ---- Edges

TEST_ON_DEVICE(attention_takes_empty_operands_and_huge_lengths) {
    gr_tensor *some = gr_require_grad(F32(GR_SHAPE(1, 1, 2, 1), 1, 3));
    gr_tensor *none = gr_require_grad(zeros(GR_SHAPE(1, 1, 0, 1)));
    for (int drops = 0; drops < 2; drops++) {
        gr_tensor *blind = attention(some, none, none, NULL, 0.5 * drops, true, 0, NULL);
        gr_tensor *unasked = attention(none, some, some, NULL, 0.5 * drops, true, 0, NULL);
        assert_values(blind, 0, 0, 0);
        assert_shape(unasked, GR_SHAPE(1, 1, 0, 1));
        gr_backward(gr_add(gr_sum(blind, GR_ALL_AXES), gr_sum(unasked, GR_ALL_AXES)));
        assert_values(gr_grad(some), 0, 0, 0);
    }
    gr_tensor *huge = gr_from(context, GR_I64, GR_SHAPE(1), &(int64_t){((int64_t)1 << 32) + 1});
    assert_values(attention(zeros(GR_SHAPE(1, 1, 1, 1)), some, some, NULL, 0, false, 0, huge), 1e-6,
                  2);
}

TEST_ON_DEVICE(attention_refuses_what_does_not_fit) {
    gr_tensor *q = zeros(GR_SHAPE(2, 4, 3, 8)), *k = zeros(GR_SHAPE(2, 2, 5, 8));
    const struct {
        gr_tensor *key, *value, *mask, *lengths;
        const char *cause;
    } cases[] = {
        {zeros(GR_SHAPE(2, 5, 8)), k, .cause = "must each be [batch, heads, time, size]"},
        {k, zeros(GR_SHAPE(1, 2, 5, 8)), .cause = "one batch size"},
        {k, zeros(GR_SHAPE(2, 2, 4, 8)), .cause = "a value for each key"},
        {zeros(GR_SHAPE(2, 3, 5, 8)), zeros(GR_SHAPE(2, 3, 5, 8)),
         .cause = "4 query heads do not share 3 key heads evenly"},
        {zeros(GR_SHAPE(2, 2, 5, 7)), k, .cause = "queries and keys must have one size"},
        {k, gr_cast(k, GR_F16), .cause = "f16"},
        {k, NULL, .cause = "operand 3 is NULL"},
        {k, k, zeros(GR_SHAPE(5, 3)), .cause = "[5, 3] does not broadcast to [2, 4, 3, 5]"},
        {k, k, gr_arange(context, GR_I32, 5), .cause = "the mask must be u8 or real, not i32"},
        {k, k, .lengths = zeros(GR_SHAPE(2)), "the lengths must be integers [2]"},
        {k, k, .lengths = gr_arange(context, GR_I32, 3), "the lengths must be integers [2]"},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++)
        assert_refused(attention(q, cases[i].key, cases[i].value, cases[i].mask, 0, false, 0,
                                 cases[i].lengths),
                       cases[i].cause);
    assert_refused(attention(q, k, k, NULL, -0.5, false, 0, NULL), "rate must be from 0 to 1");
    assert_refused(attention(q, k, k, NULL, 0, (gr_causal)3, 0, NULL), "3 is not a causal rule");
    assert_refused(attention(q, k, k, NULL, 0, false, NAN, NULL),
                   "gr_scaled_dot_product_attention(f32 [2, 4, 3, 8], f32 [2, 2, 5, 8], f32 [2, 2, "
                   "5, 8]): the scale must be finite");

    gr_tensor *out = attention(gr_require_grad(q), k, k, NULL, 0, false, 0, NULL);
    gr_add_to(k, k);
    assert_refused(gr_backward(gr_sum(out, GR_ALL_AXES)),
                   "that gr_scaled_dot_product_attention saved has been overwritten");
}
