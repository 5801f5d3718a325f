// What some work would cost an NVIDIA card, found with no card, no compiler and no device memory:
//
//     gr_context *context = gr_open_counter("h100");
//     ... make the model, and take a first step ...
//     gr_take_cost(context);                        // which leaves all that out
//     ... take a step ...
//     const gr_cost *cost = gr_take_cost(context);
//
// The same planner, fusion and choice of kernels run as on "fused:cuda:0" once it has compiled, but
// each launch is only noted. The results are counts, and say nothing of a time.
#pragma once

#include <gradus/context.h>

// `card` is "h100", "a100", "rtx4060" or "t4", and NULL is "h100". The context is fused, and takes
// any call that reads no value: it has none, so gr_read, gr_item and saving a file fail. It takes
// tensors of any size, even if the card could not hold them.
GR_API gr_context *gr_open_counter(const char *card);

// Launches that are alike.
typedef struct gr_kernel_cost {
    const char *kernel;
    const char *ops; // the instructions that it computes or serves; empty with fusion off
    int64_t launches;
    // Of each launch. A multiply-add is two operations, and any other function of an element is
    // one. A byte of device memory counts once if the launch reads it, however often it does, and
    // once if the launch writes it.
    double operations, bytes;
} gr_kernel_cost;

typedef struct gr_cost {
    const char *card;
    int64_t launches;
    double operations, bytes;
    // Since the context was opened: the most that it held of the card's memory, and the most that
    // was in use of that. The pool keeps the rest for later tensors.
    size_t peak_bytes, peak_used_bytes;
    const gr_kernel_cost *kernels; // in the order of their first launch
    size_t kernel_count;
} gr_cost;

// The cost of all work since the last call, or since opening. It lasts until the next call.
GR_API const gr_cost *gr_take_cost(gr_context *context);
