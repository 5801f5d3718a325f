// Attention and its gradient in primitives: what runs where a back end has no kernel for them, and
// what every such kernel is held to. It works on one block of queries at a time, so its memory
// grows with the length of the sequence and not with its square.
#include "ops/attention.h"
#include "ops/formula.h"

#include <math.h>

enum { HEAD_AXIS = 1, TIME_AXIS = 2, LAST_AXIS_BIT = 1U << 3, QUERIES_IN_A_BLOCK = 256 };

static int64_t size_of(const gr_tensor *x, int axis) {
    return gr_shape_of(x).sizes[axis];
}

static gr_query_block block_from(int64_t first, const gr_tensor *queries) {
    int64_t left = size_of(queries, TIME_AXIS) - first;
    return (gr_query_block){first, left < QUERIES_IN_A_BLOCK ? left : QUERIES_IN_A_BLOCK};
}

static gr_tensor *rows_of(gr_tensor *x, gr_query_block block) {
    return gr_view_slice(x, TIME_AXIS, block.first, block.count, 1);
}

// The block's rows of [batch, heads, queries], as a column that broadcasts along the keys.
static gr_tensor *column_of(gr_tensor *x, gr_query_block block) {
    if (gr_shape_of(x).rank == 4)
        return gr_view_slice(rows_of(x, block), 3, 0, 1, 1);
    return gr_view_reshape(rows_of(x, block),
                           GR_SHAPE(size_of(x, 0), size_of(x, HEAD_AXIS), block.count, 1));
}

// ---- Which keys are hidden

// 0, 1, ..., count − 1 along the time axis.
static gr_tensor *places_in_time(gr_context *context, int64_t count) {
    return gr_map_into(gr_empty(context, GR_I32, GR_SHAPE(1, 1, count, 1)), GR_MAP_INDEX, NULL);
}

// How many keys each sample has, as [batch, 1, 1, 1] or as one number.
static gr_tensor *key_counts(const gr_tensor *keys, gr_tensor *lengths) {
    double all = (double)size_of(keys, TIME_AXIS);
    if (!lengths)
        return gr_fill(gr_empty(keys->context, GR_I32, GR_SCALAR), all);
    gr_tensor *clamped = gr_map_with(GR_MAP_MIN, gr_map_with(GR_MAP_MAX, lengths, 0), all);
    return gr_view_reshape(clamped, GR_SHAPE(gr_count(lengths), 1, 1, 1));
}

// The causal rule and the length both leave a query the keys before some place: its horizon.
static gr_tensor *horizons(gr_qkv in, gr_scoring scoring, gr_query_block block) {
    gr_tensor *counts = key_counts(in.keys, scoring.lengths);
    if (scoring.causality == GR_NOT_CAUSAL)
        return counts;
    gr_tensor *own = gr_map_with(GR_MAP_ADD, places_in_time(in.keys->context, block.count),
                                 (double)block.first + 1);
    if (scoring.causality == GR_CAUSAL_FROM_START)
        return gr_map(GR_MAP_MIN, own, counts);
    return add(own, gr_map_with(GR_MAP_SUB, counts, (double)size_of(in.queries, TIME_AXIS)));
}

gr_tensor *gr_hidden_keys(gr_qkv in, gr_scoring scoring, gr_query_block block, gr_dtype dtype) {
    if (!in.keys)
        return NULL;
    gr_tensor *places = places_in_time(in.keys->context, size_of(in.keys, TIME_AXIS));
    gr_tensor *beyond =
        gr_map(GR_MAP_LESS_EQUAL, horizons(in, scoring, block), gr_view_transpose(places));
    if (!scoring.mask)
        return gr_convert(beyond, dtype);
    double hides = gr_is_real(scoring.mask->view.dtype) ? -INFINITY : 0;
    gr_tensor *masked = gr_map_with(GR_MAP_EQUAL, rows_of(scoring.mask, block), hides);
    return gr_map(GR_MAP_MAX, gr_convert(beyond, dtype), gr_convert(masked, dtype));
}

gr_tensor *gr_padding_keys(const gr_tensor *keys, gr_tensor *lengths, gr_dtype dtype) {
    gr_tensor *places = places_in_time(keys->context, size_of(keys, TIME_AXIS));
    return gr_convert(gr_map(GR_MAP_LESS_EQUAL, key_counts(keys, lengths), places), dtype);
}

static gr_tensor *replace_where(gr_tensor *condition, double value, gr_tensor *x) {
    return gr_map(GR_MAP_SELECT, condition, gr_constant(x, value), x);
}

// Keys or values in at least f32. A weight of 0 would not silence a NaN in the padding.
static gr_tensor *cleaned(gr_tensor *x, gr_tensor *lengths) {
    x = gr_widen(x);
    return x && lengths ? replace_where(gr_padding_keys(x, lengths, x->view.dtype), 0, x) : x;
}

// ---- Products

gr_shape gr_with_heads(const gr_tensor *x, int64_t heads) {
    int64_t rows = size_of(x, HEAD_AXIS) * size_of(x, TIME_AXIS);
    return GR_SHAPE(size_of(x, 0), heads, x ? rows / heads : 0, size_of(x, 3));
}

static gr_tensor *regroup(gr_tensor *x, const gr_tensor *like) {
    return like ? gr_view_reshape(x, gr_with_heads(x, size_of(like, HEAD_AXIS))) : NULL;
}

// a · b, where each head of b serves a group of a's heads.
static gr_tensor *times(gr_tensor *a, gr_tensor *b) {
    return regroup(gr_product(regroup(a, b), b, GR_PRECISION_F32), a);
}

// sum += aᵀ · b, where each head of the sum gathers from a group of theirs.
static void add_transposed_product(gr_tensor *sum, gr_tensor *a, gr_tensor *b) {
    gr_product_into(sum, gr_view_transpose(regroup(a, sum)), regroup(b, sum), 1, GR_PRECISION_F32);
}

// scale · queries · keysᵀ + mask, and −∞ for each hidden key.
static gr_tensor *scores_of(gr_qkv in, gr_scoring scoring, gr_query_block block) {
    gr_tensor *scores = times(gr_widen(rows_of(in.queries, block)), gr_view_transpose(in.keys));
    gr_dtype dtype = gr_dtype_of(scores);
    gr_map_into(scores, GR_MAP_MUL, scores, gr_constant(scores, scoring.scale));
    if (scoring.mask && gr_is_real(scoring.mask->view.dtype))
        gr_map_into(scores, GR_MAP_ADD, scores, gr_convert(rows_of(scoring.mask, block), dtype));
    return gr_map_into(scores, GR_MAP_SELECT, gr_hidden_keys(in, scoring, block, dtype),
                       gr_constant(scores, -INFINITY), scores);
}

// exp(scores − shift), in place.
static gr_tensor *exponentiate(gr_tensor *scores, gr_tensor *shift) {
    return gr_map_into(scores, GR_MAP_EXP, gr_map_into(scores, GR_MAP_SUB, scores, shift));
}

// ---- Forward

static void attend_block(gr_attended result, gr_qkv in, gr_scoring scoring, gr_query_block block) {
    gr_tensor *scores = scores_of(in, scoring, block);
    gr_tensor *peak = gr_reduce(GR_REDUCE_MAX, scores, LAST_AXIS_BIT);
    gr_tensor *sees_none = gr_map_with(GR_MAP_EQUAL, peak, -INFINITY);
    gr_tensor *powers = exponentiate(scores, replace_where(sees_none, 0, peak));
    gr_tensor *total = gr_reduce(GR_REDUCE_SUM, powers, LAST_AXIS_BIT);

    gr_tensor *mean = divide(times(powers, in.values), total);
    gr_tensor *log_total = add(peak, gr_map(GR_MAP_LOG, total));
    gr_map_into(rows_of(result.out, block), GR_MAP_COPY, replace_where(sees_none, 0, mean));
    gr_map_into(column_of(result.log_totals, block), GR_MAP_COPY,
                replace_where(sees_none, INFINITY, log_total));
    if (gr_shape_of(result.log_totals).rank == 4)
        gr_map_into(
            gr_view_slice(rows_of(result.log_totals, block), 3, 1, 1, 1), GR_MAP_COPY,
            replace_where(sees_none, 1, mul(total, gr_map(GR_MAP_EXP, sub(peak, log_total)))));
}

void gr_define_attention(gr_attended result, gr_qkv in, gr_scoring scoring) {
    gr_context *context = in.queries->context;
    if (size_of(in.keys, TIME_AXIS) == 0) {
        gr_fill(result.out, 0);
        gr_fill(result.log_totals, INFINITY); // and with no keys, no sum of weights is used
        return;
    }
    in.keys = cleaned(in.keys, scoring.lengths);
    in.values = cleaned(in.values, scoring.lengths);
    for (gr_query_block block = block_from(0, in.queries); block.count > 0 && gr_ok(context);
         block = block_from(block.first + block.count, in.queries)) {
        gr_scope scope = gr_scope_begin(context);
        attend_block(result, in, scoring, block);
        gr_scope_end(scope);
    }
}

// ---- Backward

// With P the weights, S the scores and O the result:
//     dV = Pᵀ·dO     dP = dO·Vᵀ     dS = P ∘ (dP − Σ dO∘O)     dQ = scale·dS·K     dK = scale·dSᵀ·Q
static void differentiate_block(gr_qkv grads, gr_qkv in, gr_scoring scoring, gr_attended result,
                                gr_tensor *out_grad, gr_query_block block) {
    gr_tensor *weights =
        exponentiate(scores_of(in, scoring, block), column_of(result.log_totals, block));
    gr_tensor *grad = gr_widen(rows_of(out_grad, block));
    add_transposed_product(grads.values, weights, grad);

    gr_tensor *out = gr_widen(rows_of(result.out, block));
    gr_tensor *mean = gr_reduce(GR_REDUCE_SUM, mul(grad, out), LAST_AXIS_BIT);
    gr_tensor *work = times(grad, gr_view_transpose(in.values));
    gr_map_into(work, GR_MAP_SUB, work, mean);
    gr_map_into(work, GR_MAP_MUL, work, weights);
    gr_map_into(work, GR_MAP_MUL, work, gr_constant(work, scoring.scale));

    gr_map_into(rows_of(grads.queries, block), GR_MAP_COPY, times(work, in.keys));
    add_transposed_product(grads.keys, work, gr_widen(rows_of(in.queries, block)));
}

void gr_define_attention_backward(gr_qkv grads, gr_qkv in, gr_scoring scoring, gr_attended result,
                                  gr_tensor *out_grad) {
    gr_context *context = in.queries->context;
    in.keys = cleaned(in.keys, scoring.lengths);
    in.values = cleaned(in.values, scoring.lengths);
    // Every block adds to the gradients of all keys and values, so those are summed in f32 or f64.
    gr_qkv sums = {grads.queries, gr_fill(gr_empty_like(in.keys), 0),
                   gr_fill(gr_empty_like(in.values), 0)};
    for (gr_query_block block = block_from(0, in.queries); block.count > 0 && gr_ok(context);
         block = block_from(block.first + block.count, in.queries)) {
        gr_scope scope = gr_scope_begin(context);
        differentiate_block(sums, in, scoring, result, out_grad, block);
        gr_scope_end(scope);
    }
    gr_map_into(grads.keys, GR_MAP_COPY, sums.keys);
    gr_map_into(grads.values, GR_MAP_COPY, sums.values);
}
