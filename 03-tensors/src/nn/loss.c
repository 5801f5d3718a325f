// The losses. Each has a derivative of its own, which is shorter and safer than the composed one.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/loss.h>

#include <float.h>

static gr_tensor *mean_of(gr_tensor *terms) {
    gr_tensor *sum = gr_view_reshape(gr_reduce(GR_REDUCE_SUM, terms, ~0U), GR_SCALAR);
    return gr_map_with(GR_MAP_DIV, sum, (double)gr_count(terms));
}

// The gradient of each of the terms that a mean was taken of.
static gr_tensor *share_of(gr_tensor *grad, const gr_tensor *terms) {
    return gr_map_with(GR_MAP_DIV, grad, (double)gr_count(terms));
}

// Broadcasting [n, 1] against [n] would quietly compare every prediction with every target.
static bool enter_paired(gr_call *call) {
    if (!gr_enter_real(call))
        return false;
    gr_tensor *prediction = call->inputs[0], *target = call->inputs[1];
    if (!gr_same_shape(&prediction->view.shape, &target->view.shape))
        gr_refuse(call->context, "the prediction and the target must have the same shape");
    else if (gr_check_same_type(prediction, target))
        return true;
    gr_leave(call, NULL);
    return false;
}

static void mse_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *error = gr_saved(node, 0), *share = share_of(grad, error);
    if (node->inputs[0])
        gr_accumulate(node->inputs[0], mul(error, gr_map_with(GR_MAP_MUL, share, 2)));
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(error, gr_map_with(GR_MAP_MUL, share, -2)));
}

gr_tensor *gr_mse(gr_tensor *prediction, gr_tensor *target) {
    gr_call call = GR_CALL(prediction, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *error = sub(gr_widen(prediction), gr_widen(target));
    return gr_record(&call, mean_of(mul(error, error)),
                     (gr_derivative){mse_backward, .saved = {error}});
}

// log(a + b), where b may be so much smaller than a that rounding their `sum` has cut it short:
// 1 + 2e-9 is 1 in f32. What was lost is b − (sum − a), and the logarithm's slope is 1 / sum.
static gr_tensor *log_of_sum(gr_tensor *a, gr_tensor *b, gr_tensor *sum) {
    return add(gr_map(GR_MAP_LOG, sum), divide(sub(b, sub(sum, a)), sum));
}

static gr_tensor *one_minus(gr_tensor *x) {
    return gr_affine_map(x, -1, 1);
}

// −log(p), at most 100
static gr_tensor *surprise(gr_tensor *p) {
    return gr_map_with(GR_MAP_MIN, gr_map(GR_MAP_NEGATE, gr_map(GR_MAP_LOG, p)), 100);
}

// −log(1 − p), likewise. Only a 1 − p that is above 1/2 has lost anything, so the slope may be 1.
static gr_tensor *surprise_at_failure(gr_tensor *p) {
    gr_tensor *q = one_minus(p);
    return add(surprise(q), sub(p, one_minus(q)));
}

// d/dp = (p − t) / (p(1 − p)), with the divisor kept away from zero.
static void binary_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *p = gr_saved(node, 0), *t = gr_saved(node, 1), *share = share_of(grad, p);
    if (node->inputs[0]) {
        gr_tensor *variance = gr_map_with(GR_MAP_MAX, mul(p, one_minus(p)), 1e-12);
        gr_accumulate(node->inputs[0], mul(divide(sub(p, t), variance), share));
    }
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(sub(surprise(p), surprise_at_failure(p)), share));
}

gr_tensor *gr_binary_cross_entropy(gr_tensor *probability, gr_tensor *target) {
    gr_call call = GR_CALL(probability, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *p = gr_widen(probability), *t = gr_widen(target);
    gr_tensor *terms = mul_add(t, surprise(p), mul(one_minus(t), surprise_at_failure(p)));
    return gr_record(&call, mean_of(terms), (gr_derivative){binary_backward, .saved = {p, t}});
}

// The loss with logits is written around the nearer of the answers 0 and 1, so that nothing is
// taken from 1: the sigmoid is `doubt` away from that answer, and the target is `miss` below it.
static gr_tensor *nearer_answer(gr_tensor *x) {
    return gr_map(GR_MAP_LESS, gr_constant(x, 0), x);
}

// d/dx = sigmoid(x) − t, which is miss − doubt on the right and miss + doubt on the left.
static void logit_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *x = gr_saved(node, 0), *miss = gr_saved(node, 1), *small = gr_saved(node, 2);
    gr_tensor *share = share_of(grad, x);
    if (node->inputs[0]) {
        gr_tensor *doubt = divide(small, gr_map_with(GR_MAP_ADD, small, 1));
        gr_tensor *sign = gr_affine_map(nearer_answer(x), -2, 1);
        gr_accumulate(node->inputs[0], mul(mul_add(doubt, sign, miss), share));
    }
    if (node->inputs[1])
        gr_accumulate(node->inputs[1], mul(x, gr_map(GR_MAP_NEGATE, share)));
}

// x · miss + log(1 + exp(−|x|)), whose exponential is at most 1.
gr_tensor *gr_binary_cross_entropy_with_logits(gr_tensor *logit, gr_tensor *target) {
    gr_call call = GR_CALL(logit, target);
    if (!enter_paired(&call))
        return NULL;
    gr_tensor *x = gr_widen(logit), *one = gr_constant(x, 1);
    gr_tensor *miss = sub(nearer_answer(x), gr_widen(target));
    gr_tensor *small = gr_map(GR_MAP_EXP, gr_map(GR_MAP_MIN, x, gr_map(GR_MAP_NEGATE, x)));
    gr_tensor *terms = mul_add(x, miss, log_of_sum(one, small, add(one, small)));
    return gr_record(&call, mean_of(terms),
                     (gr_derivative){logit_backward, .saved = {x, miss, small}});
}

// ---- Cross-entropy. A language model's logits are its largest tensor by far, so the tape keeps
// them as they came, with a few numbers for each row, and backward computes the powers again.

// What is saved: [rows, classes], the numbers of the classes, and four of [rows, 1].
enum { LOGITS, CLASSES, LABELS, TOP, OTHERS, TOTALS };

// A back end that records gives the temporaries no memory. On any other, the rows are taken in
// blocks, which on the host are small enough to stay in the cache.
static int64_t rows_in_a_block(const gr_tensor *logits) {
    const gr_backend_ops *ops = logits->context->backend->ops;
    const int64_t *sizes = logits->view.shape.sizes;
    int64_t elements = ops->address ? 1 << 18 : 1 << 24;
    return ops->run_together || sizes[1] == 0 ? sizes[0] : gr_divide_up(elements, sizes[1]);
}

static gr_tensor *block_of(gr_tensor *x, int64_t first, int64_t rows) {
    int64_t left = gr_shape_of(x).sizes[0] - first;
    return gr_view_slice(x, 0, first, rows < left ? rows : left, 1);
}

// exp(x − top), but `at_label` in the column whose class is the row's label.
static gr_tensor *powers_of(gr_tensor *x, gr_tensor *top, gr_tensor *classes, gr_tensor *labels,
                            gr_tensor *at_label) {
    gr_tensor *powers = sub(x, top);
    gr_map_into(powers, GR_MAP_EXP, powers);
    gr_tensor *is_label = gr_map_into(gr_empty_like(x), GR_MAP_EQUAL, classes, labels);
    return gr_map_into(powers, GR_MAP_SELECT, is_label, at_label, powers);
}

// softmax(logits), less 1 at the label. There it is (own − total) / total, and own − total is
// −others: subtracting would cancel for a sure answer.
static void cross_entropy_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *const *saved = node->derivative.saved, *logits = saved[LOGITS];
    gr_tensor *shares = divide(share_of(grad, saved[TOTALS]), saved[TOTALS]);
    gr_tensor *at_label = gr_map(GR_MAP_NEGATE, saved[OTHERS]);
    gr_tensor *slopes = gr_empty_stored(logits, node->inputs[0]->stored, logits->view.shape);
    int64_t rows = rows_in_a_block(logits);
    for (int64_t at = 0; at < gr_count(shares); at += rows) {
        gr_scope scope = gr_scope_begin(node->context);
        gr_tensor *powers = powers_of(
            gr_widen(block_of(logits, at, rows)), block_of(saved[TOP], at, rows), saved[CLASSES],
            block_of(saved[LABELS], at, rows), block_of(at_label, at, rows));
        gr_map_into(block_of(slopes, at, rows), GR_MAP_MUL, powers, block_of(shares, at, rows));
        gr_scope_end(scope);
    }
    gr_accumulate(node->inputs[0], gr_view_reshape(slopes, node->inputs[0]->shape));
}

// Fills in each row's largest logit, and the sum of the powers of all but its label's.
static void measure_rows(gr_tensor *logits, gr_tensor *classes, gr_tensor *labels, gr_tensor *top,
                         gr_tensor *others) {
    int64_t rows = rows_in_a_block(logits);
    for (int64_t at = 0; at < gr_count(others); at += rows) {
        gr_scope scope = gr_scope_begin(logits->context);
        gr_tensor *x = gr_widen(block_of(logits, at, rows));
        gr_tensor *largest = gr_reduce_into(block_of(top, at, rows), GR_REDUCE_MAX, x);
        gr_tensor *powers =
            powers_of(x, largest, classes, block_of(labels, at, rows), gr_constant(x, 0));
        gr_reduce_into(block_of(others, at, rows), GR_REDUCE_SUM, powers);
        gr_scope_end(scope);
    }
}

// log Σ exp(logits) − logits[label]. No probability is formed, so none can underflow to 0.
gr_tensor *gr_cross_entropy(gr_tensor *logits, gr_tensor *labels) {
    gr_call call = GR_CALL(logits, labels);
    if (!gr_enter_real(&call))
        return NULL;
    gr_shape leading = logits->view.shape;
    leading.rank--;
    if (!gr_same_shape(&leading, &labels->view.shape))
        return gr_leave(&call, gr_refuse(call.context, "the labels must have the shape of the "
                                                       "logits without their last axis"));
    int64_t rows = gr_count(labels), count = leading.sizes[leading.rank];
    gr_tensor *x = gr_view_reshape(logits, GR_SHAPE(rows, count));
    gr_tensor *column = gr_view_reshape(labels, GR_SHAPE(rows, 1));
    gr_tensor *chosen = gr_widen(gr_take(x, 1, column, GR_INDEX_OF_LABEL));
    if (!chosen)
        return gr_leave(&call, NULL);

    // Classes and labels are compared as reals where those can count so far.
    gr_dtype number = count <= 1 << FLT_MANT_DIG ? GR_F32 : GR_I64;
    gr_tensor *classes =
        gr_map_into(gr_empty(call.context, number, GR_SHAPE(count)), GR_MAP_INDEX, NULL);
    column = gr_convert(column, number);
    gr_tensor *top = gr_empty_like(chosen), *others = gr_empty_like(chosen);
    measure_rows(x, classes, column, top, others);
    chosen = sub(chosen, top);
    gr_tensor *own = gr_map(GR_MAP_EXP, chosen), *totals = add(own, others);
    return gr_record(&call, mean_of(sub(log_of_sum(own, others, totals), chosen)),
                     (gr_derivative){cross_entropy_backward,
                                     .saved = {x, classes, column, top, others, totals}});
}
