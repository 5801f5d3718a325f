// The one argument of every attention kernel, on any API. The host plans it, and kernels read it.
// backend/attention.h says what the tensors hold.
#pragma once

#include <stdint.h>

enum {
    GR_LARGEST_HEAD = 128,
    GR_LONGEST_ATTENTION = 1 << 24, // so that kernels count positions and steps in 32 bits
    GR_DECODED_ROWS = 4,            // the most rows that one group takes when the keys are split
};

// Kernels reach every tensor by its address, for there are more than an API may bind.
typedef struct gr_gpu_tensor {
    uint64_t address; // 0 for one that is absent
    // In elements, and 0 along an axis of size 1. A mask's rows are queries and its columns keys.
    int64_t sample_stride, head_stride, row_stride, column_stride;
    int32_t dtype;
    int32_t vectors; // each row is made of whole, aligned runs of 16 bytes
} gr_gpu_tensor;

typedef struct gr_gpu_attention {
    gr_gpu_tensor queries, keys, values, out, log_totals, mask, lengths;
    gr_gpu_tensor out_grad, query_grad, key_grad, value_grad;

    // Scratch memory, of dense f32.
    gr_gpu_tensor row_terms; // [batch, heads, query_count]: Σ out · out_grad along each row
    // For split keys, the state of each part's online softmax: its weighted sum of values, and its
    // largest score and its total.
    gr_gpu_tensor part_sums;       // [batch, heads, query_count, parts × head_size]
    gr_gpu_tensor part_statistics; // [batch, heads, query_count, parts × 2]
    gr_gpu_tensor carried;         // [groups, carried_floats]: see first_step

    int32_t batch, heads, key_heads, query_count, key_count, head_size;
    int32_t causality; // a gr_causality
    float scale;

    int32_t parts, part_length; // of split keys
    // A batched device may cut a group's loop into several dispatches, each of which takes the
    // steps from first_step up to last_step. Between them the group's sums wait in `carried`.
    int32_t first_step, last_step, steps;
} gr_gpu_attention;
