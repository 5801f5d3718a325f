// One attention, forward and backward, on the device and as plain loops over doubles.
#pragma once

#include "backend/attention.h"
#include "conformance.h"

// How an operand [batch, heads, time, size] lies in a buffer whose other elements are NaN.
typedef enum attention_layout {
    HEADS_FIRST, // dense
    PACKED,      // a third of [batch, time, 3, heads, size]
    MISALIGNED,  // at an odd offset, with a gap after each row
    TIME_LAST,   // the numbers of one row are not neighbours
} attention_layout;

// Each hides all keys from some queries, and from others the first two thirds of them.
typedef enum attention_mask {
    NO_MASK,
    BOOLEAN_MASK,  // u8 [batch, 1, queries, keys]
    ADDITIVE_MASK, // f32 [1, heads, queries, keys]
    KEY_BIAS,      // of the operands' type, [batch, 1, 1, keys]: it hides only some keys
} attention_mask;

typedef struct attention_trial {
    gr_dtype dtype;
    int64_t batch, heads, key_heads, queries, keys, size;
    gr_causality causality;
    attention_mask mask;
    const int32_t *lengths; // NULL, or one for each sample. The keys and values past it are NaN.
    attention_layout layout;
    int64_t value_size; // 0 for `size`
    double scale;       // 0 for 1 / √size
    bool forward_only;
    bool twice; // it must give the same bits again
} attention_trial;

// Issues the two instructions. Fails the test if a result is wrong, or anything else is written.
void run_attention_trial(attention_trial t);

// The same through gr_scaled_dot_product_attention and the tape. With `mask_grad`, an additive mask
// wants its gradient too.
void run_attention_on_tape(attention_trial t, bool mask_grad);
