// Scaled dot-product attention on the tape: one instruction forward, and one backward. What the
// node saves grows with the length of the sequence, since backward computes the weights again.
#include "ops/attention.h"

#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>

enum { BATCH, HEADS, TIME, SIZE };                              // the axes
enum { QUERIES, KEYS, VALUES, OUT, LOG_TOTALS, MASK, LENGTHS }; // what a node saves

// [batch, heads, time, size] ↔ [batch, time, heads, size]
static gr_tensor *swap_heads_and_time(gr_tensor *x) {
    return gr_view_permute(x, GR_SHAPE(BATCH, TIME, HEADS, SIZE));
}

// Room for `size` numbers in place of each row of `like`. Where the heads of one position lie side
// by side in `like`, they do here too, so joining them again copies nothing.
static gr_tensor *empty_rows(const gr_tensor *like, int64_t size) {
    if (!like)
        return NULL;
    gr_shape shape = like->view.shape;
    shape.sizes[SIZE] = size;
    if (like->view.strides[HEADS] >= like->view.strides[TIME])
        return gr_empty_stored(like, gr_stored_type(like), shape);
    shape = GR_SHAPE(shape.sizes[BATCH], shape.sizes[TIME], shape.sizes[HEADS], size);
    return swap_heads_and_time(gr_empty_stored(like, gr_stored_type(like), shape));
}

static gr_tensor *empty_gradient(const gr_tensor *x) {
    return empty_rows(x, gr_shape_of(x).sizes[SIZE]);
}

// The instruction's operands are stored in one type. Those that already are cost no pass.
static gr_qkv stored_as(gr_qkv in, gr_dtype stored) {
    return (gr_qkv){gr_stored_as(in.queries, stored), gr_stored_as(in.keys, stored),
                    gr_stored_as(in.values, stored)};
}

// Runs the forward instruction, and returns what backward will need.
static gr_derivative attend(gr_qkv in, gr_scoring scoring, gr_dtype stored,
                            gr_backward_step *backward) {
    gr_shape rows = in.queries->view.shape;
    rows.sizes[SIZE] = 2;
    rows.rank = scoring.mask && gr_is_real(scoring.mask->view.dtype) ? 4 : 3;
    gr_tensor *log_totals = gr_empty(in.queries->context, stored == GR_F64 ? GR_F64 : GR_F32, rows);
    in = stored_as(in, stored);
    gr_tensor *out = empty_rows(in.queries, gr_shape_of(in.values).sizes[SIZE]);
    gr_attention_into((gr_attended){out, log_totals}, in, scoring);
    return (gr_derivative){
        backward,
        .saved = {in.queries, in.keys, in.values, out, log_totals, scoring.mask, scoring.lengths},
        .attention = {scoring.scale, scoring.causality}};
}

static gr_qkv saved_operands(const gr_node *node) {
    gr_tensor *const *saved = node->derivative.saved;
    return stored_as((gr_qkv){saved[QUERIES], saved[KEYS], saved[VALUES]}, node->stored);
}

// A mask may add −10⁹ to all of a query's scores. Its log-total is then −10⁹ too, without the
// log(keys), and the weights that backward makes of it are all too large by one factor: their sum.
// Every gradient is linear in a query's weights times its out_grad, so dividing that mends them
// all.
static gr_tensor *renormalize(gr_attended *result, gr_tensor *out_grad) {
    gr_tensor *pairs = result->log_totals;
    gr_shape rows = pairs->view.shape;
    rows.rank = 3;
    result->log_totals = gr_view_reshape(gr_view_slice(pairs, SIZE, 0, 1, 1), rows);
    return gr_map_into(empty_gradient(out_grad), GR_MAP_DIV, gr_widen(out_grad),
                       gr_view_slice(pairs, SIZE, 1, 1, 1));
}

static void differentiate(gr_qkv grads, gr_qkv in, const gr_node *node, gr_tensor *out_grad) {
    const gr_derivative *made = &node->derivative;
    gr_scoring scoring = {made->attention.scale, (gr_causality)made->attention.causality,
                          made->saved[MASK], made->saved[LENGTHS]};
    gr_attended result = {gr_stored_as(made->saved[OUT], node->stored), made->saved[LOG_TOTALS]};
    if (gr_shape_of(result.log_totals).rank == 4)
        out_grad = renormalize(&result, out_grad);
    gr_attention_backward_into(grads, in, scoring, result, out_grad);
}

// The result's gradient, stored as the result is. `grad` has been widened if its own type is a
// half.
static gr_tensor *incoming(const gr_node *node, gr_tensor *grad) {
    return gr_dtype_of(grad) == node->dtype ? grad : node->grad;
}

// ---- Three tensors

static void attention_backward(const gr_node *node, gr_tensor *grad) {
    gr_qkv in = saved_operands(node);
    gr_qkv grads = {empty_gradient(in.queries), empty_gradient(in.keys), empty_gradient(in.values)};
    differentiate(grads, in, node, incoming(node, grad));
    gr_accumulate(node->inputs[QUERIES], grads.queries);
    gr_accumulate(node->inputs[KEYS], grads.keys);
    gr_accumulate(node->inputs[VALUES], grads.values);
}

gr_tensor *gr_attend(gr_qkv in, gr_scoring scoring, double dropout, gr_dtype stored) {
    gr_call call = GR_CALL(in.queries, in.keys, in.values);
    call.name = "gr_scaled_dot_product_attention";
    if (!gr_enter(&call))
        return NULL;
    bool needs_weights = dropout != 0 || (scoring.mask && scoring.mask->node);
    if (needs_weights && gr_count(in.keys) > 0)
        return gr_leave(&call, gr_composed_attention(in, scoring, dropout));
    gr_derivative made = attend(in, scoring, stored, attention_backward);
    return gr_record(&call, made.saved[OUT], made);
}

static bool check_operands(gr_qkv in) {
    gr_context *context = in.queries->context;
    const gr_shape *q = &in.queries->view.shape, *k = &in.keys->view.shape,
                   *v = &in.values->view.shape;
    if (q->rank != 4 || k->rank != 4 || v->rank != 4)
        gr_refuse(context, "the query, key and value must each be [batch, heads, time, size]; "
                           "gr_unsqueeze adds an axis");
    else if (k->sizes[BATCH] != q->sizes[BATCH] || v->sizes[BATCH] != q->sizes[BATCH])
        gr_refuse(context, "the query, key and value must have one batch size");
    else if (k->sizes[HEADS] != v->sizes[HEADS] || k->sizes[TIME] != v->sizes[TIME])
        gr_refuse(context, "there must be a value for each key, in each head");
    else if (q->sizes[HEADS] == 0 || k->sizes[HEADS] == 0 || q->sizes[HEADS] % k->sizes[HEADS] != 0)
        gr_refuse(context, "%" PRId64 " query heads do not share %" PRId64 " key heads evenly",
                  q->sizes[HEADS], k->sizes[HEADS]);
    else if (q->sizes[SIZE] != k->sizes[SIZE] || q->sizes[SIZE] == 0)
        gr_refuse(context, "queries and keys must have one size, of at least 1");
    else if (q->sizes[TIME] > INT32_MAX || k->sizes[TIME] > INT32_MAX)
        gr_refuse(context, "there may be at most %d queries and as many keys", INT32_MAX);
    return gr_ok(context) && gr_check_same_type(in.queries, in.keys) &&
           gr_check_same_type(in.queries, in.values);
}

bool gr_can_attend(gr_qkv in, double dropout, double scale) {
    gr_context *context = in.queries->context;
    if (!check_operands(in))
        return false;
    if (!(dropout >= 0 && dropout <= 1))
        gr_refuse(context, "the dropout rate must be from 0 to 1, not %g", dropout);
    else if (!isfinite(scale))
        gr_refuse(context, "the scale must be finite, not %g", scale);
    return gr_ok(context);
}

double gr_scale_of_scores(const gr_tensor *queries, double scale) {
    return scale != 0 ? scale : 1 / sqrt((double)queries->view.shape.sizes[SIZE]);
}

static gr_tensor *stretch_mask(gr_tensor *mask, gr_qkv in) {
    gr_shape scores = in.queries->view.shape;
    scores.sizes[3] = in.keys->view.shape.sizes[TIME];
    if (mask->view.dtype != GR_U8 && !gr_is_real(mask->view.dtype))
        return gr_refuse(mask->context, "the mask must be u8 or real, not %s",
                         gr_element_name(mask->view.dtype));
    if (mask->view.dtype == GR_F64 && in.queries->view.dtype != GR_F64)
        mask = gr_cast(mask, GR_F32); // where it overflows, it hides
    return gr_broadcast(mask, scores);
}

static gr_tensor *lengths_as_i32(gr_tensor *lengths, int64_t batch) {
    if (gr_is_real(lengths->view.dtype) || !gr_same_shape(&lengths->view.shape, &GR_SHAPE(batch)))
        return gr_refuse(lengths->context,
                         "the lengths must be integers [%" PRId64 "], one for each sample", batch);
    if (lengths->view.dtype == GR_I64) // which would wrap around
        lengths = gr_map_with(GR_MAP_MIN, gr_map_with(GR_MAP_MAX, lengths, 0), INT32_MAX);
    return gr_convert(lengths, GR_I32);
}

gr_tensor *gr_scaled_dot_product_attention(gr_tensor *query, gr_tensor *key, gr_tensor *value,
                                           gr_tensor *mask, double dropout, gr_causal is_causal,
                                           double scale, gr_tensor *lengths) {
    static const gr_causality rules[] = {GR_NOT_CAUSAL, GR_CAUSAL_FROM_START, GR_CAUSAL_TO_END};
    gr_call call = GR_CALL(query, key, value, mask ? mask : lengths, lengths);
    call.count = 3 + (mask != NULL) + (lengths != NULL);
    if (!gr_enter_real(&call))
        return NULL;
    gr_qkv in = {query, key, value};
    if (!gr_can_attend(in, dropout, scale))
        return gr_leave(&call, NULL);
    if ((unsigned)is_causal > GR_CAUSAL_LOWER_RIGHT)
        return gr_leave(&call, gr_refuse(call.context, "%d is not a causal rule", (int)is_causal));

    const int64_t *sizes = query->view.shape.sizes;
    gr_scoring scoring = {.scale = gr_scale_of_scores(query, scale),
                          .causality = rules[is_causal],
                          .mask = mask ? stretch_mask(mask, in) : NULL,
                          .lengths = lengths ? lengths_as_i32(lengths, sizes[BATCH]) : NULL};
    return gr_leave(&call, gr_attend(in, scoring, dropout, gr_activation_type(query)));
}

// ---- One packed tensor

// [batch, time, heads · size] as a recorded view [batch, heads, time, size], and the reverse.
static gr_tensor *split_heads(gr_tensor *x, int64_t heads) {
    gr_shape shape = gr_shape_of(x);
    shape = GR_SHAPE(shape.sizes[0], shape.sizes[1], heads, shape.sizes[2] / heads);
    return gr_transpose(gr_reshape(x, shape), HEADS, TIME);
}

static gr_tensor *join_heads(gr_tensor *x) {
    gr_shape shape = gr_shape_of(x);
    shape = GR_SHAPE(shape.sizes[BATCH], shape.sizes[TIME], shape.sizes[HEADS] * shape.sizes[SIZE]);
    return gr_reshape(gr_transpose(x, HEADS, TIME), shape);
}

static gr_qkv thirds_of(gr_tensor *packed, int64_t heads) {
    gr_tensor *each = split_heads(packed, 3 * heads);
    return (gr_qkv){gr_slice(each, HEADS, 0, heads, 1), gr_slice(each, HEADS, heads, 2 * heads, 1),
                    gr_slice(each, HEADS, 2 * heads, 3 * heads, 1)};
}

// Through three recorded slices, each third's gradient would be stored, and then added to zeros.
static void packed_backward(const gr_node *node, gr_tensor *grad) {
    int64_t heads = node->derivative.saved[OUT]->view.shape.sizes[HEADS];
    grad = incoming(node, grad);
    gr_tensor *packed_grad = gr_empty_stored(grad, node->stored, node->inputs[0]->shape);
    gr_qkv grads = thirds_of(packed_grad, heads), in = saved_operands(node);
    differentiate(grads, in, node, split_heads(grad, heads));
    gr_accumulate(node->inputs[0], packed_grad);
}

gr_tensor *gr_packed_attention(gr_tensor *packed, int heads, double dropout, double scale) {
    gr_call call = GR_CALL(packed);
    if (!gr_enter_real(&call))
        return NULL;
    const gr_shape *shape = &packed->view.shape;
    if (shape->rank != 3 || heads < 1 || shape->sizes[2] % (3 * (int64_t)heads) != 0)
        return gr_leave(&call, gr_refuse(call.context,
                                         "the input must be [batch, time, 3 · width], "
                                         "with a width that divides into %d heads",
                                         heads));
    // An alias is not on the tape. Dropout's composed path needs slices that are.
    gr_qkv in = thirds_of(dropout != 0 ? packed : gr_alias(packed), heads);
    if (!gr_ok(call.context) || !gr_can_attend(in, dropout, scale))
        return gr_leave(&call, NULL);
    gr_scoring scoring = {gr_scale_of_scores(in.queries, scale), .causality = GR_CAUSAL_FROM_START};
    gr_dtype stored = gr_activation_type(packed);
    if (dropout != 0)
        return gr_leave(&call, join_heads(gr_attend(in, scoring, dropout, stored)));
    gr_derivative made = attend(in, scoring, stored, packed_backward);
    return gr_record(&call, join_heads(made.saved[OUT]), made);
}
