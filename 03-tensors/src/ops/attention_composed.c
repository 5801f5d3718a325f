// Attention from recorded operations, for what the instruction does not do: dropout, and the
// gradient of a mask. The tape derives its backward pass, and keeps all the weights for it.
#include "ops/attention.h"
#include "ops/matmul.h"

#include <gradus/ops.h>

#include <math.h>

static gr_tensor *replace_where(gr_tensor *condition, double value, gr_tensor *x) {
    return x ? gr_where(condition, gr_full(x->context, x->view.dtype, GR_SCALAR, value), x) : NULL;
}

static gr_tensor *as_type(gr_tensor *x, gr_dtype dtype) {
    return gr_dtype_of(x) == dtype ? x : gr_cast(x, dtype);
}

// a · b, where each head of b serves a group of a's heads.
static gr_tensor *times(gr_tensor *a, gr_tensor *b, gr_dtype stored) {
    if (!a || !b)
        return NULL;
    gr_tensor *y =
        gr_multiply_matrices(gr_reshape(a, gr_with_heads(a, b->view.shape.sizes[1])), b, stored);
    return gr_reshape(y, gr_with_heads(y, a->view.shape.sizes[1]));
}

// The softmax of a row that is all −∞ is NaN. So such a row enters as zeros, and leaves as zeros.
static gr_tensor *weights_of(gr_tensor *scores, gr_tensor *hidden, bool each_sees_a_key) {
    scores = replace_where(hidden, -INFINITY, scores);
    if (each_sees_a_key)
        return gr_softmax(scores, -1);
    gr_tensor *seen = gr_map(GR_MAP_EQUAL, hidden, gr_constant(hidden, 0));
    gr_tensor *sees_any = gr_reduce(GR_REDUCE_MAX, seen, 1U << 3);
    gr_tensor *sees_none = gr_map(GR_MAP_EQUAL, sees_any, gr_constant(sees_any, 0));
    return replace_where(sees_none, 0, gr_softmax(replace_where(sees_none, 0, scores), -1));
}

gr_tensor *gr_composed_attention(gr_qkv in, gr_scoring scoring, double dropout) {
    gr_dtype dtype = in.queries->view.dtype, wide = dtype == GR_F64 ? GR_F64 : GR_F32;
    gr_query_block all = {0, in.queries->view.shape.sizes[2]};
    gr_tensor *hidden = gr_hidden_keys(in, scoring, all, GR_I32);
    if (scoring.lengths) {
        gr_tensor *padding = gr_padding_keys(in.keys, scoring.lengths, GR_I32);
        in.keys = replace_where(padding, 0, in.keys);
        in.values = replace_where(padding, 0, in.values);
    }

    // The scores are never rounded to half precision: near 70, bf16's step would be a factor
    // of 1.6.
    gr_tensor *keys = gr_transpose(as_type(in.keys, wide), 2, 3);
    gr_tensor *scores = gr_scale(times(as_type(in.queries, wide), keys, wide), scoring.scale);
    if (scoring.mask && gr_is_real(scoring.mask->view.dtype))
        scores = gr_add(scores, as_type(scoring.mask, wide));
    bool each_sees_a_key =
        !scoring.mask && !scoring.lengths && scoring.causality != GR_CAUSAL_TO_END;
    gr_tensor *weights = gr_dropout(weights_of(scores, hidden, each_sees_a_key), dropout);
    return as_type(times(weights, as_type(in.values, wide), gr_activation_type(weights)), dtype);
}
