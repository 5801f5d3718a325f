// Attention inside the engine. backend/attention.h says what it computes, and in which shapes.
#pragma once

#include "backend/attention.h"
#include "tensor/compute.h"

// Queries, keys and values, or the gradients of each.
typedef struct gr_qkv {
    gr_tensor *queries, *keys, *values;
} gr_qkv;

// How scores are made of them, and which keys are hidden.
typedef struct gr_scoring {
    double scale;
    gr_causality causality;
    gr_tensor *mask;    // NULL, or one that has been broadcast to the scores' shape
    gr_tensor *lengths; // NULL, or i32 [batch]
} gr_scoring;

// What the forward pass writes.
typedef struct gr_attended {
    gr_tensor *out, *log_totals;
} gr_attended;

// ---- attention_instructions.c. Nothing here is recorded, and the caller has checked the shapes.

bool gr_attention_into(gr_attended result, gr_qkv in, gr_scoring scoring);
bool gr_attention_backward_into(gr_qkv grads, gr_qkv in, gr_scoring scoring, gr_attended result,
                                gr_tensor *out_grad);

// ---- attention_definition.c: the same two in primitives, and the parts that dropout needs too.

void gr_define_attention(gr_attended result, gr_qkv in, gr_scoring scoring);
void gr_define_attention_backward(gr_qkv grads, gr_qkv in, gr_scoring scoring, gr_attended result,
                                  gr_tensor *out_grad);

// Queries number `first` to first + count − 1.
typedef struct gr_query_block {
    int64_t first, count;
} gr_query_block;

// 1 where a key is hidden from a query and 0 elsewhere. It broadcasts to the block's scores.
gr_tensor *gr_hidden_keys(gr_qkv in, gr_scoring scoring, gr_query_block block, gr_dtype dtype);

// 1 for each key past its sample's length and 0 for the others, as [batch, 1, keys, 1].
gr_tensor *gr_padding_keys(const gr_tensor *keys, gr_tensor *lengths, gr_dtype dtype);

// The shape of x [batch, heads, rows, columns] with its rows dealt out to another number of heads.
// The query heads that share a key head are neighbours, so they become one taller matrix.
gr_shape gr_with_heads(const gr_tensor *x, int64_t heads);

// ---- attention_composed.c

// Attention made of recorded operations, which keep its weights [batch, heads, queries, keys].
gr_tensor *gr_composed_attention(gr_qkv in, gr_scoring scoring, double dropout);

// ---- attention.c

// The checks of gr_scaled_dot_product_attention, and the scale that it makes of its argument.
bool gr_can_attend(gr_qkv in, double dropout, double scale);
double gr_scale_of_scores(const gr_tensor *queries, double scale);

// gr_scaled_dot_product_attention of operands that have been checked, or have failed. The
// instruction reads and writes them as `stored`: see tensor/narrow.h.
gr_tensor *gr_attend(gr_qkv in, gr_scoring scoring, double dropout, gr_dtype stored);
