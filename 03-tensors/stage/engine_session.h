// What the engine's workloads share: the way between the harness's flat arrays and a context.
#pragma once

#include "base/error.h"

#include <gradus/module.h>

// Waits for the device. If the context has failed, copies the failure and returns false.
bool gr_engine_check(gr_context *context, gr_error *error);

// All parameters in one array, in the module's order.
void gr_engine_write_parameters(gr_module *module, const float *values);
void gr_engine_read_gradients(gr_module *module, float *values);
