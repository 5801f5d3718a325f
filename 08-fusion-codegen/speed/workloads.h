// The work that `08-speed` times: GPT-2, and the kernels that it spends its time in.
// common/peers/time_gpu.py is its twin in PyTorch, down to the inputs.
#pragma once

#include "cost/gpt_step.h"

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 4 };

// One workload on one context, which owns all of it.
typedef struct job {
    gr_context *context;
    gr_gpt_sizes model; // each sample fills its context
    int64_t batch;
    gr_dtype dtype; // of a lone kernel's operands
    const struct workload *workload;
    gr_gpt_trainer trainer;
    gr_cache *cache;
    gr_tensor *inputs[MOST_INPUTS];
    gr_tensor *outputs[MOST_OUTPUTS]; // of the last run; the rest are NULL
    double operations;                // of a run, if it is a product's or attention's
    int64_t most_runs;                // after a restart, or 0 for any number
} job;

typedef struct workload {
    const char *name;
    gr_precision precision;
    double tolerance; // of the outputs' relative error from f32's
    void (*prepare)(job *self);
    void (*run)(job *self);     // leaves the outputs in the current scope, and reads no value
    void (*restart)(job *self); // or NULL
    int variant, part;          // the functions' own
} workload;

extern const workload workloads[]; // ends with one that has no name

// Random bits for each place of each input, which any language can make alike.
uint32_t scramble(uint32_t seed, uint32_t place);
