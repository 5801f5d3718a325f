// Flat arrays in and out of a module.
#include "engine_session.h"

#include "nn/module.h"

#include <gradus/autograd.h>

bool gr_engine_check(gr_context *context, gr_error *error) {
    gr_status status = gr_synchronize(context);
    return status == GR_OK || gr_fail(error, status, "%s", gr_error_message(context));
}

void gr_engine_write_parameters(gr_module *module, const float *values) {
    gr_scope scope = gr_scope_begin(gr_module_context(module));
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_tensor *parameter = gr_module_parameter(module, i);
        gr_write(gr_detach(parameter), values, (size_t)gr_count(parameter) * sizeof *values);
        values += gr_count(parameter);
    }
    gr_scope_end(scope);
}

void gr_engine_read_gradients(gr_module *module, float *values) {
    gr_scope scope = gr_scope_begin(gr_module_context(module));
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_tensor *parameter = gr_module_parameter(module, i);
        gr_read(gr_grad(parameter), values, (size_t)gr_count(parameter) * sizeof *values);
        values += gr_count(parameter);
    }
    gr_scope_end(scope);
}
