// The tests that each fused device must pass. `context` is on it.
#pragma once

#include "conformance/conformance.h"
#include "jit/recorder.h"

#include <gradus/fusion.h>

static inline gr_recorder *recorder(void) {
    return gr_recorder_of(context->backend);
}

// Runs what has been recorded, and returns how many kernels that took.
int64_t count_kernels(void);

// Whole numbers from −3 to 3, which are the same in every context.
gr_tensor *small_numbers(gr_context *owner, gr_shape shape, uint64_t seed);

// Any numbers from −3 to 3, whose sums round.
gr_tensor *fractions(gr_context *owner, gr_shape shape, uint64_t seed);

// From now on every trace is interpreted, or else compiled.
void set_interpreting(bool on);

// Any NaN counts as any other.
void assert_same_bits(gr_tensor *a, gr_tensor *b);

// `expected` is on `reference`.
void assert_same(gr_tensor *got, gr_tensor *expected, double tolerance);

extern int graph_count; // of random ones
