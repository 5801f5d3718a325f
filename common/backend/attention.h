// Attention as a back end sees it: the compound instructions "attention" and "attention_backward".
//
//   scores = scale · queries · keysᵀ + mask     out = softmax(scores) · values
//
// A key is *hidden* from a query by the causal rule, by its sample's length, or by a mask that is
// false or −∞ there. It then has a weight of exactly 0. A query that sees no key gives zeros.
// Keys and values past a sample's length may hold anything, NaN too, and get gradients of zero.
//
// Scores, softmax and sums are in at least f32. For f16 and bf16, the weights and the scores'
// gradients may be rounded to that type before they are multiplied.
#pragma once

#include "backend/instruction.h"

#define GR_ATTENTION "attention"
#define GR_ATTENTION_BACKWARD "attention_backward"

// Which keys query number i may see.
typedef enum gr_causality {
    GR_NOT_CAUSAL,
    GR_CAUSAL_FROM_START, // 0 to i
    GR_CAUSAL_TO_END, // 0 to i + length − query_count: the queries are a cache's last positions
} gr_causality;

// The attributes. The inputs are the queries, keys and values; in backward also `out`, `out_grad`
// and `log_totals`; and last the mask and the lengths, each only if there is one.
// Forward writes `out` and `log_totals`, and backward the three other gradients.
enum { GR_ATTENTION_SCALE, GR_ATTENTION_CAUSALITY, GR_ATTENTION_MASKED, GR_ATTENTION_LENGTHS };

// The views point into the compound, and may have any strides. Those that it lacks are NULL.
typedef struct gr_attention_work {
    bool backward;
    double scale;
    gr_causality causality;
    gr_dtype dtype; // of the queries, keys, values, `out`, and their gradients
    // Head h reads the keys and values of head h / (heads / key_heads).
    int64_t batch, heads, key_heads, query_count, key_count, head_size;

    const gr_view *queries, *out, *out_grad, *query_grad; // [batch, heads, query_count, head_size]
    const gr_view *keys, *values, *key_grad,
        *value_grad; // [batch, key_heads, key_count, head_size]
    // [batch, heads, query_count], in f32 or for f64 in f64: log Σ exp(score) over the keys that a
    // query sees, and +∞ if it sees none. So a weight is always exp(score − log_total).
    // Forward may be given a fourth axis of size 2. Beside each log-total it then writes the sum of
    // those weights, or 1 if there are none. That is not 1 if huge scores have swallowed the log.
    const gr_view *log_totals;
    // [batch, heads, query_count, key_count], often broadcast. A u8 hides a key where it is 0, and
    // a real of any type is added to the score.
    const gr_view *mask;
    // [batch] of i32: how many keys each sample has. The kernel clamps it to [0, key_count].
    const gr_view *lengths;
} gr_attention_work;

// False for any other compound instruction, and if the values' head size is not the keys'.
bool gr_attention_work_of(const gr_compound *compound, gr_attention_work *work);
