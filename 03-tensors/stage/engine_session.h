// What the engine's workloads share: the way between the harness's flat arrays and a context.
#pragma once

#include "harness/stage.h"

#include <gradus/module.h>

// Waits for the device. If the context has failed, copies the failure and returns false.
bool gr_engine_check(gr_context *context, gr_error *error);

// Returns the job that was just set up on `context`, or destroys it if that has failed.
gr_job *gr_engine_started(gr_job *job, gr_context *context, gr_error *error);

// Copies all of an f32 tensor to floats, or of an f64 tensor to doubles.
void gr_engine_read(gr_tensor *tensor, void *values);

// All parameters in one array, in the module's order and of its type.
void gr_engine_write_parameters(gr_module *module, const void *values);
void gr_engine_read_gradients(gr_module *module, void *values);

// A stand-in for a loss, whose gradient with respect to y is `given`. Σ y·given has that gradient
// too, but would add three passes over memory to the time.
gr_tensor *gr_loss_with_gradient(gr_tensor *y, gr_tensor *given);
