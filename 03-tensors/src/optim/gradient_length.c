// One look at the whole gradient before a step: is it finite, and how must clipping shorten it?
// Neither answer comes to the host.
#include "ops/formula.h"
#include "optim/optimizer.h"

#include <float.h>

enum { MOST_IN_ONE_ROW = 16384 };

// Counts the gradient's rows, each of which gets a number in a vector that all parameters share.
// A large gradient is taken in rows that stay in the cache, so that it needs no second pass.
static int64_t rows_of(const gr_tensor *grad) {
    if (gr_count(grad) == 0)
        return 0;
    bool is_large = gr_count(grad) > MOST_IN_ONE_ROW && grad->view.shape.rank > 1;
    return is_large ? grad->view.shape.sizes[0] : 1;
}

static gr_tensor *magnitude(gr_tensor *x) {
    gr_tensor *y = gr_map(GR_MAP_NEGATE, x);
    return gr_map_into(y, GR_MAP_MAX, y, x);
}

// A row's length is peak · √sum, where the peak is its largest magnitude. The terms of that sum are
// at most 1, whereas the square of 3e19 overflows and that of 3e-24 is 0.
static void measure_rows(gr_tensor *rows, gr_tensor *peaks, gr_tensor *sums) {
    gr_tensor *work = magnitude(rows);
    gr_tensor *least = gr_constant(rows, gr_dtype_of(rows) == GR_F64 ? DBL_MIN : FLT_MIN);
    gr_map_into(peaks, GR_MAP_MAX, gr_reduce(GR_REDUCE_MAX, work, 1U << 1), least);
    gr_map_into(work, GR_MAP_DIV, rows, peaks);
    gr_reduce_into(sums, GR_REDUCE_SUM, gr_map_into(work, GR_MAP_MUL, work, work));
}

// Without `peaks`, the sums are those of the elements themselves.
static void sum_rows(const gr_module *module, gr_tensor *peaks, gr_tensor *sums) {
    int64_t first = 0;
    for (size_t i = 0; i < module->count; i++) {
        gr_tensor *grad = gr_gradient_of(&module->parameters[i]);
        int64_t count = rows_of(grad);
        if (count == 0)
            continue;
        gr_scope scope = gr_scope_begin(module->context);
        gr_tensor *rows = gr_view_reshape(grad, GR_SHAPE(count, gr_count(grad) / count));
        gr_tensor *own_sums = gr_view_slice(sums, 0, first, count, 1);
        if (peaks)
            measure_rows(rows, gr_view_slice(peaks, 0, first, count, 1), own_sums);
        else
            gr_reduce_into(own_sums, GR_REDUCE_SUM, rows);
        gr_scope_end(scope);
        first += count;
    }
}

static gr_tensor *reduce_all(gr_reduce_op op, gr_tensor *x) {
    return gr_view_reshape(gr_reduce(op, x, ~0U), GR_SCALAR);
}

// The same again puts the rows together. The whole length is top · root, which may overflow, and
// limit / length may underflow. So the gradient is divided by the one part and then by the other.
static gr_gradient_check clip_to(gr_tensor *limit, gr_tensor *peaks, gr_tensor *sums) {
    gr_tensor *top = reduce_all(GR_REDUCE_MAX, peaks), *ratios = divide(peaks, top);
    gr_tensor *total = reduce_all(GR_REDUCE_SUM, mul(mul(ratios, ratios), sums));
    gr_tensor *root = gr_map(GR_MAP_SQRT, total);
    gr_tensor *too_long = gr_map(GR_MAP_LESS, limit, mul(top, root));
    return (gr_gradient_check){.spoiled = sub(total, total),
                               .divisor = gr_if_going(too_long, top, 1),
                               .factor = gr_if_going(too_long, divide(limit, root), 1)};
}

gr_gradient_check gr_check_gradient(const gr_optimizer *optimizer) {
    const gr_module *module = optimizer->module;
    bool clips = gr_may_apply(optimizer, GR_CLIP_NORM);
    int64_t rows = 0;
    for (size_t i = 0; i < module->count; i++)
        rows += rows_of(gr_gradient_of(&module->parameters[i]));

    gr_tensor *sums = gr_empty(module->context, module->dtype, GR_SHAPE(rows, 1));
    gr_tensor *peaks = clips && rows > 0 ? gr_empty_like(sums) : NULL;
    sum_rows(module, peaks, sums);
    if (peaks)
        return clip_to(gr_dial(optimizer, GR_DIAL_CLIP_NORM), peaks, sums);
    // One infinity or NaN spoils a sum, and x − x is 0 only for a finite x.
    gr_tensor *total = reduce_all(GR_REDUCE_SUM, sums);
    return (gr_gradient_check){.spoiled = sub(total, total)};
}
