// Attention on a GPU, as the host sees it, whichever kernels will compute it.
#pragma once

#include "backend/attention.h"
#include "gpu/attention_arguments.h"
#include "gpu/device.h"

// A group owns a tile of rows, which it alone writes, and walks through the other side in steps.
// A grid has groups along x only, and the kernel decides which of them takes which tile.
typedef enum gr_attention_pass {
    // Owns queries of one head, and walks through the keys. Writes `out` and `log_totals`.
    GR_PASS_FORWARD,

    // Backward is these two, in order. The first owns queries and writes `query_grad` and
    // `row_terms`. The second owns keys of one key head, walks through the queries of each head
    // that shares them, and writes `key_grad` and `value_grad`.
    GR_PASS_QUERY_GRADS,
    GR_PASS_KEY_GRADS,

    // Forward for a few queries, which would make too few groups. The rows of a key head are the
    // queries of all the heads that share it. A group of the first pass owns some of those rows
    // and one part of the keys. A group of the second merges the parts of one query.
    GR_PASS_PARTS,
    GR_PASS_MERGE,
} gr_attention_pass;

typedef struct gr_attention_tiling {
    const gr_gpu_kernel *kernel;
    int64_t rows, step; // that a group owns, and that it takes of the other side at a time
    uint32_t constants[GR_GPU_CONSTANTS];
    gr_gpu_grid grid; // but for its groups

    // Only for a batched device: how often a thread loops in one step, at most, and how many
    // floats a group carries from one dispatch to the next.
    int64_t step_iterations, carried_floats;

    // NULL, unless the kernel takes more than a gr_gpu_attention, to which the work's arguments
    // point. Then this gives the work other arguments, and dispatches it.
    bool (*dispatch)(gr_gpu_device *device, gr_gpu_work work, gr_error *error);
} gr_attention_tiling;

// A set of attention kernels. One that cannot split the keys has no kernel for GR_PASS_PARTS.
typedef struct gr_attention_kernels {
    gr_attention_tiling (*tiling)(const gr_gpu_device *device, const gr_gpu_attention *attention,
                                  gr_attention_pass pass);
} gr_attention_kernels;

// Whether the work is within the limits of every set of kernels. It looks at no buffer.
bool gr_gpu_can_attend(const gr_attention_work *work);

// Whether splitting the keys would pay.
bool gr_gpu_decodes(const gr_attention_work *work);

gr_gpu_tensor gr_gpu_tensor_of(const gr_view *view); // which may be NULL

// A dense view of new memory, for the caller to release. It has no buffer if memory is short.
gr_view gr_gpu_scratch_view(gr_gpu_device *device, gr_dtype dtype, gr_shape shape, gr_error *error);

// All but the scratch memory and the cuts.
gr_gpu_attention gr_gpu_attention_of(const gr_attention_work *work);

// Takes scratch memory, queues the passes, and returns. A view's buffer is a gr_gpu_buffer. The
// queries, keys, values, `out` and their gradients must have `vectors`: see
// gpu/attention_packing.h.
bool gr_gpu_attend(gr_gpu_device *device, const gr_attention_kernels *kernels,
                   const gr_attention_work *work, gr_error *error);
