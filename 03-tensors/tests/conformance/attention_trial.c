// Lays out attention's operands, computes what they must give, and compares.
#include "attention_trial.h"

#include "base/alloc.h"
#include "ops/attention.h"

#include <math.h>
#include <string.h>

enum { Q, K, V, OUT_GRAD, MASK, OUT, LOG_TOTALS, Q_GRAD, K_GRAD, V_GRAD, MASK_GRAD, OPERANDS };
static const char *const names[] = {
    [OUT] = "out",         [LOG_TOTALS] = "log_totals", [Q_GRAD] = "query_grad",
    [K_GRAD] = "key_grad", [V_GRAD] = "value_grad",     [MASK_GRAD] = "mask_grad"};

// An input's values, or those that an output must have: dense, with four axes.
typedef struct operand {
    gr_dtype dtype;
    gr_shape shape;
    double *values;
    gr_tensor *buffer, *view;
} operand;

// An axis of size 1 is broadcast.
static double *row(const operand *x, int64_t sample, int64_t head, int64_t place) {
    const int64_t *n = x->shape.sizes;
    return x->values + ((sample % n[0] * n[1] + head % n[1]) * n[2] + place % n[2]) * n[3];
}

static int64_t length_of(const attention_trial *t, int64_t sample) {
    int64_t length = t->lengths ? t->lengths[sample] : t->keys;
    return length < 0 ? 0 : length > t->keys ? t->keys : length;
}

// ---- The inputs

// From −2 to 2 in steps of 1/64, which every real type holds exactly. The scores then have a
// standard deviation above 1, so that in most rows a few keys matter.
static double draw(int which, int64_t place) {
    return (double)(gr_random_bits(which, place) % 257 - 128) / 64;
}

static void fill_mask(const attention_trial *t, const operand *mask) {
    for (int64_t i = 0; i < gr_shape_count(&mask->shape); i++) {
        int64_t key = i % t->keys, line = i / t->keys;
        bool hidden = gr_random_bits(-1, i) % 4 == 0 || line % 7 == 3 ||
                      (line % 7 == 5 && 3 * key < 2 * t->keys);
        if (mask->dtype == GR_U8)
            mask->values[i] = hidden ? 0 : (double)(1 + i % 255);
        else
            mask->values[i] = hidden ? -INFINITY : draw(MASK, i);
    }
}

static void make_operands(const attention_trial *t, operand *x) {
    int64_t b = t->batch, value_size = t->value_size ? t->value_size : t->size;
    const gr_shape masks[] = {[NO_MASK] = GR_SHAPE(1, 1, 1, t->keys),
                              [BOOLEAN_MASK] = GR_SHAPE(b, 1, t->queries, t->keys),
                              [ADDITIVE_MASK] = GR_SHAPE(1, t->heads, t->queries, t->keys),
                              [KEY_BIAS] = GR_SHAPE(b, 1, 1, t->keys)};
    x[Q].shape = x[Q_GRAD].shape = GR_SHAPE(b, t->heads, t->queries, t->size);
    x[K].shape = x[K_GRAD].shape = GR_SHAPE(b, t->key_heads, t->keys, t->size);
    x[V].shape = x[V_GRAD].shape = GR_SHAPE(b, t->key_heads, t->keys, value_size);
    x[OUT].shape = x[OUT_GRAD].shape = GR_SHAPE(b, t->heads, t->queries, value_size);
    x[LOG_TOTALS].shape = GR_SHAPE(b, t->heads, t->queries, 1);
    x[MASK].shape = x[MASK_GRAD].shape = masks[t->mask];
    for (int i = 0; i < OPERANDS; i++) {
        int64_t count = gr_shape_count(&x[i].shape);
        x[i].dtype = t->dtype;
        x[i].values = must_allocate(count + 1, sizeof(double));
        for (int64_t j = 0; i < MASK && j < count; j++)
            x[i].values[j] = draw(i, j);
    }
    x[LOG_TOTALS].dtype = t->dtype == GR_F64 ? GR_F64 : GR_F32;
    x[MASK].dtype = t->mask == BOOLEAN_MASK ? GR_U8 : t->mask == KEY_BIAS ? t->dtype : GR_F32;
    x[MASK_GRAD].dtype = x[MASK].dtype;
    if (t->mask != NO_MASK)
        fill_mask(t, &x[MASK]);

    for (int i = K; i <= V; i++)
        for (int64_t j = 0; j < gr_shape_count(&x[i].shape); j++) {
            int64_t line = j / x[i].shape.sizes[3];
            if (line % t->keys >= length_of(t, line / t->keys / t->key_heads))
                x[i].values[j] = NAN;
        }
}

// ---- What they must give

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_multiple(double *sum, double factor, const double *x, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sum[i] += factor * x[i];
}

static bool sees(const attention_trial *t, int64_t length, int64_t query, int64_t key,
                 double mask) {
    int64_t last = t->causality == GR_CAUSAL_TO_END ? query + length - t->queries : query;
    return key < length && (t->causality == GR_NOT_CAUSAL || key <= last) &&
           mask != (t->mask == BOOLEAN_MASK ? 0 : -INFINITY);
}

// Query i of head h in sample b. The scores are small enough for a plain exp.
static void expect_query(const attention_trial *t, operand *x, int64_t b, int64_t h, int64_t i,
                         double *weights) {
    int64_t g = h / (t->heads / t->key_heads), value_size = x[V].shape.sizes[3];
    const double *query = row(&x[Q], b, h, i), *mask = row(&x[MASK], b, h, i);
    const double *grad = row(&x[OUT_GRAD], b, h, i);
    double total = 0, mean = 0;
    for (int64_t j = 0; j < t->keys; j++) {
        weights[j] = 0;
        if (sees(t, length_of(t, b), i, j, mask[j]))
            weights[j] = exp(t->scale * dot(query, row(&x[K], b, g, j), t->size) +
                             (t->mask == BOOLEAN_MASK ? 0 : mask[j]));
        total += weights[j];
    }
    *row(&x[LOG_TOTALS], b, h, i) = total > 0 ? log(total) : INFINITY;
    for (int64_t j = 0; j < t->keys; j++) {
        if (weights[j] == 0)
            continue;
        weights[j] /= total;
        add_multiple(row(&x[OUT], b, h, i), weights[j], row(&x[V], b, g, j), value_size);
        add_multiple(row(&x[V_GRAD], b, g, j), weights[j], grad, value_size);
        mean += weights[j] * dot(grad, row(&x[V], b, g, j), value_size);
    }
    for (int64_t j = 0; j < t->keys && !t->forward_only; j++) {
        if (weights[j] == 0)
            continue;
        double slope = weights[j] * (dot(grad, row(&x[V], b, g, j), value_size) - mean);
        row(&x[MASK_GRAD], b, h, i)[j] += slope;
        add_multiple(row(&x[Q_GRAD], b, h, i), t->scale * slope, row(&x[K], b, g, j), t->size);
        add_multiple(row(&x[K_GRAD], b, g, j), t->scale * slope, query, t->size);
    }
}

static void prepare(attention_trial *t, operand *x) {
    t->scale = t->scale != 0 ? t->scale : 1 / sqrt((double)t->size);
    make_operands(t, x);
    double *weights = must_allocate(t->keys + 1, sizeof *weights);
    for (int64_t b = 0; b < t->batch; b++)
        for (int64_t h = 0; h < t->heads; h++)
            for (int64_t i = 0; i < t->queries; i++)
                expect_query(t, x, b, h, i, weights);
    gr_free(weights);
}

// ---- On the device

// Where the operand lies, and through `room` in how many elements.
static gr_view lay_out(const operand *x, attention_layout how, int64_t *room) {
    int64_t h = x->shape.sizes[1], t = x->shape.sizes[2], n = x->shape.sizes[3];
    const struct {
        int64_t offset, strides[4];
    } layouts[] = {
        [HEADS_FIRST] = {0, {h * t * n, t * n, n, 1}},
        [PACKED] = {h * n, {3 * t * h * n, n, 3 * h * n, 1}},
        [MISALIGNED] = {1, {h * t * (n + 1), t * (n + 1), n + 1, 1}},
        [TIME_LAST] = {0, {h * n * t, n * t, 1, t}},
    };
    gr_view view = {.dtype = x->dtype, .shape = x->shape, .offset = layouts[how].offset};
    memcpy(view.strides, layouts[how].strides, sizeof layouts[how].strides);
    *room = x->shape.sizes[0] * view.strides[0] + 64;
    return view;
}

// Puts the operand on the device among NaNs. An output starts as NaNs too.
static void upload(operand *x, attention_layout how, bool is_input) {
    int64_t room, position[GR_MAX_RANK] = {0};
    gr_view view = lay_out(x, how, &room);
    double *all = must_allocate(room, sizeof *all);
    for (int64_t i = 0; i < room; i++)
        all[i] = x->dtype == GR_U8 ? 0 : NAN;
    for (int64_t i = 0; is_input && i < gr_shape_count(&x->shape); i++) {
        all[gr_view_offset(&view, position)] = x->values[i];
        gr_next_position(&x->shape, position);
    }
    x->buffer = tensor_of(context, x->dtype, GR_SHAPE(room), all);
    x->view = gr_alias(x->buffer);
    assert_non_null(x->view);
    view.buffer = x->buffer->view.buffer;
    x->view->view = view;
    gr_free(all);
}

static gr_tensor *upload_inputs(const attention_trial *t, operand *x) {
    for (int i = Q; i < MASK; i++)
        upload(&x[i], t->layout, true);
    if (t->mask != NO_MASK)
        upload(&x[MASK], t->layout == PACKED ? HEADS_FIRST : t->layout, true);
    return t->lengths ? gr_from(context, GR_I32, GR_SHAPE(t->batch), t->lengths) : NULL;
}

// A few roundings of the largest element. A weight that is rounded to half precision may move a
// small element by as much as a large one.
static double tolerance_for(const operand *x) {
    double largest = 1;
    for (int64_t i = 0; i < gr_shape_count(&x->shape); i++)
        largest = isfinite(x->values[i]) ? fmax(largest, fabs(x->values[i])) : largest;
    return largest * epsilon_of(x->dtype) * (gr_element_size(x->dtype) == 2 ? 1.5 : 48);
}

// `all` is the buffer in which `view` lies. The elements that were checked are set to NaN.
static void compare(const attention_trial *t, const operand *x, int which, const gr_view *view,
                    double *all) {
    const operand *want = &x[which];
    double tolerance = tolerance_for(want);
    int64_t at[GR_MAX_RANK] = {0};
    for (int64_t i = 0; i < gr_shape_count(&want->shape); i++) {
        double *got = &all[gr_view_offset(view, at)], expected = want->values[i];
        bool is_silent =
            which == K_GRAD || which == V_GRAD
                ? at[2] >= length_of(t, at[0])
                : which != MASK_GRAD && isinf(*row(&x[LOG_TOTALS], at[0], at[1], at[2]));
        if (*got != expected && (is_silent || !(fabs(*got - expected) <= tolerance)))
            fail_msg("%s in %s, %s, size %d, %d queries, %d keys: %s%s is %.9g, not %.9g ± %.2g",
                     current_case(), gr_element_name(t->dtype), gr_device_name(context),
                     (int)t->size, (int)t->queries, (int)t->keys, names[which],
                     gr_describe_shape(GR_SHAPE(at[0], at[1], at[2], at[3])).text, *got, expected,
                     is_silent ? 0 : tolerance);
        *got = NAN;
        gr_next_position(&want->shape, at);
    }
}

static void issue(const attention_trial *t, operand *x, gr_tensor *lengths) {
    for (int i = OUT; i <= V_GRAD; i++)
        upload(&x[i], i == LOG_TOTALS && t->layout == PACKED ? HEADS_FIRST : t->layout, false);
    gr_qkv in = {x[Q].view, x[K].view, x[V].view};
    gr_scoring scoring = {t->scale, t->causality, NULL, lengths};
    if (t->mask != NO_MASK)
        scoring.mask =
            gr_view_broadcast(x[MASK].view, GR_SHAPE(t->batch, t->heads, t->queries, t->keys));
    gr_attended result = {x[OUT].view, gr_alias(x[LOG_TOTALS].view)};
    result.log_totals->view.shape.rank = 3;
    gr_attention_into(result, in, scoring);
    if (!t->forward_only)
        gr_attention_backward_into((gr_qkv){x[Q_GRAD].view, x[K_GRAD].view, x[V_GRAD].view}, in,
                                   scoring, result, x[OUT_GRAD].view);
    assert_ok(context);
}

static void finish(operand *x, gr_scope scope) {
    for (int i = 0; i < OPERANDS; i++)
        gr_free(x[i].values);
    gr_scope_end(scope);
}

void run_attention_trial(attention_trial t) {
    gr_scope scope = gr_scope_begin(context);
    operand x[OPERANDS] = {0};
    prepare(&t, x);
    gr_tensor *lengths = upload_inputs(&t, x);
    issue(&t, x, lengths);
    int last = t.forward_only ? LOG_TOTALS : V_GRAD;
    double *results[OPERANDS];
    for (int i = OUT; i <= last; i++)
        results[i] = values_of(x[i].buffer);
    if (t.twice)
        issue(&t, x, lengths);

    for (int i = OUT; i <= last; i++) {
        int64_t room = gr_count(x[i].buffer);
        if (t.twice) {
            double *again = values_of(x[i].buffer);
            assert_memory_equal(again, results[i], (size_t)room * sizeof *again);
            gr_free(again);
        }
        compare(&t, x, i, &x[i].view->view, results[i]);
        for (int64_t j = 0; j < room; j++)
            if (!isnan(results[i][j]))
                fail_msg("%s: element %d beside %s was written", current_case(), (int)j, names[i]);
        gr_free(results[i]);
    }
    finish(x, scope);
}

static void compare_tensor(const attention_trial *t, const operand *x, int which, gr_tensor *got) {
    assert_shape(got, x[which].shape);
    assert_int_equal(gr_dtype_of(got), x[which].dtype);
    int64_t room;
    gr_view dense = lay_out(&x[which], HEADS_FIRST, &room);
    double *all = values_of(got);
    compare(t, x, which, &dense, all);
    gr_free(all);
}

void run_attention_on_tape(attention_trial t, bool mask_grad) {
    static const gr_causal rules[] = {GR_CAUSAL_OFF, GR_CAUSAL_UPPER_LEFT, GR_CAUSAL_LOWER_RIGHT};
    gr_scope scope = gr_scope_begin(context);
    operand x[OPERANDS] = {0};
    double scale = t.scale;
    prepare(&t, x);
    gr_tensor *lengths = upload_inputs(&t, x);
    gr_tensor *out = gr_scaled_dot_product_attention(
        gr_require_grad(x[Q].view), gr_require_grad(x[K].view), gr_require_grad(x[V].view),
        mask_grad ? gr_require_grad(x[MASK].view) : x[MASK].view, 0, rules[t.causality], scale,
        lengths);
    gr_backward(gr_sum(gr_mul(out, x[OUT_GRAD].view), GR_ALL_AXES));
    assert_ok(context);
    compare_tensor(&t, x, OUT, out);
    for (int i = Q; i <= V; i++)
        compare_tensor(&t, x, Q_GRAD + i, gr_grad(x[i].view));
    if (mask_grad)
        compare_tensor(&t, x, MASK_GRAD, gr_grad(x[MASK].view));
    finish(x, scope);
}
