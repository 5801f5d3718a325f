// The harness's workloads, written once on the tensor API. The stage of every chapter with a back
// end lists GR_ENGINE_WORKLOADS: from one chapter to the next, only the device's name changes.
#pragma once

#include "harness/stage.h"

#include <gradus/types.h>

#define GR_ENGINE_WORKLOADS                                                                    \
    .start_mlp = gr_engine_start_mlp, .has_adamw = true, .start_chain = gr_engine_start_chain, \
    .start_transformer = gr_engine_start_transformer

gr_trainer *gr_engine_start_mlp(const char *device, const gr_mlp_problem *problem, gr_error *error);
gr_trainer *gr_engine_start_mixed_mlp(const char *device, const gr_mlp_problem *problem,
                                      gr_precision precision, gr_error *error);
gr_job *gr_engine_start_chain(const char *device, const gr_chain_problem *problem, gr_error *error);
gr_job *gr_engine_start_transformer(const char *device, const gr_transformer_problem *problem,
                                    gr_error *error);

// The oracle's entries: the same code on `ref`, in f64.
bool gr_engine_exact_chain(const gr_chain_problem *problem, double *output,
                           double *const *gradients, gr_error *error);
bool gr_engine_exact_transformer(const gr_transformer_problem *problem, const double *parameters,
                                 double *loss, double *gradients, gr_error *error);

// Chapter 03's own stage.
extern const gr_stage gr_tensor_stage;
