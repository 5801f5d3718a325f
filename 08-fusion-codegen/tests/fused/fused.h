// The tests that each fused device must pass. `context` is on it.
#pragma once

#include "compiler/recorder.h"
#include "conformance/conformance.h"

#include <gradus/fusion.h>

static inline gr_recorder *recorder(void) {
    return gr_recorder_of(context->backend);
}

// Runs what has been recorded, and returns how many kernels that took.
int64_t count_kernels(void);

// Whole numbers from −3 to 3, which are the same in every context.
gr_tensor *small_numbers(gr_context *owner, gr_shape shape, uint64_t seed);

// `expected` is on `reference`.
void assert_same(gr_tensor *got, gr_tensor *expected, double tolerance);

int check_kernels(void);
int check_reuse(void);
int check_replays(void);
int check_random_graphs(int count);
