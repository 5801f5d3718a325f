// Flat arrays in and out of a module.
#include "engine_session.h"

#include "nn/module.h"

#include <gradus/autograd.h>

bool gr_engine_check(gr_context *context, gr_error *error) {
    gr_status status = gr_synchronize(context);
    return status == GR_OK || gr_fail(error, status, "%s", gr_error_message(context));
}

gr_job *gr_engine_started(gr_job *job, gr_context *context, gr_error *error) {
    if (gr_engine_check(context, error))
        return job;
    job->destroy(job);
    return NULL;
}

static size_t bytes_of(const gr_tensor *tensor) {
    size_t size = gr_dtype_of(tensor) == GR_F64 ? sizeof(double) : sizeof(float);
    return (size_t)gr_count(tensor) * size;
}

void gr_engine_read(gr_tensor *tensor, void *values) {
    gr_read(tensor, values, bytes_of(tensor));
}

void gr_engine_write_parameters(gr_module *module, const void *values) {
    gr_scope scope = gr_scope_begin(gr_module_context(module));
    const char *next = values;
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_tensor *parameter = gr_module_parameter(module, i);
        gr_write(gr_detach(parameter), next, bytes_of(parameter));
        next += bytes_of(parameter);
    }
    gr_scope_end(scope);
}

void gr_engine_read_gradients(gr_module *module, void *values) {
    gr_scope scope = gr_scope_begin(gr_module_context(module));
    char *next = values;
    for (int i = 0; i < gr_module_size(module); i++) {
        gr_tensor *parameter = gr_module_parameter(module, i);
        gr_engine_read(gr_grad(parameter), next);
        next += bytes_of(parameter);
    }
    gr_scope_end(scope);
}
