// Opening and closing a context, and its sticky error.
#include "backend/extension.h"
#include "base/alloc.h"
#include "tensor/call.h"
#include "tensor/compute.h"
#include "tensor/host_step.h"

#include <stdarg.h>

static void fill_context(gr_context *context) {
    context->tensors.record_size = sizeof(gr_tensor);
    context->storages.record_size = sizeof(gr_storage);
    context->recording = true;

    gr_scope scope = gr_scope_begin(context);
    gr_shape fault_shape = GR_SHAPE(sizeof(gr_index_fault) / sizeof(int32_t));
    context->index_fault = gr_keep(gr_from(context, GR_I32, fault_shape, &(gr_index_fault){0}));
    context->random_key = gr_keep(gr_from(context, GR_I64, GR_SCALAR, &(int64_t){0}));
    gr_scope_end(scope);
}

static void close_device(gr_context *context) {
    gr_destroy_host_steps(context->last_host_step);
    context->last_host_step = NULL;
    gr_disown_all(&context->modules);
    gr_disown_all(&context->live_storage);
    if (context->backend)
        context->backend->ops->close(context->backend);
    context->backend = NULL;
}

gr_context *gr_context_create(gr_backend *backend, const gr_error *error) {
    gr_context *context = gr_alloc(1, sizeof *context);
    if (!context) {
        if (backend)
            backend->ops->close(backend);
        return NULL;
    }
    context->backend = backend;
    if (backend)
        fill_context(context);
    else
        context->error = *error;
    if (!gr_ok(context))
        close_device(context);
    return context;
}

gr_context *gr_open(const char *device) {
    gr_error error = {0};
    return gr_context_create(gr_open_backend(device, &error), &error);
}

void gr_close(gr_context *context) {
    if (!context || !gr_claim_to_close(context))
        return;
    close_device(context);
    gr_slab_destroy(&context->nodes);
    gr_slab_destroy(&context->tensors);
    gr_slab_destroy(&context->storages);
    gr_free((void *)context->scoped);
    gr_free(context->transaction.list);
    gr_free(context->transaction.compounds);
    gr_free(context);
}

const char *gr_device_name(const gr_context *context) {
    return context && context->backend ? context->backend->name : "";
}

gr_status gr_set_precision(gr_context *context, gr_precision precision) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if ((unsigned)precision > GR_PRECISION_F16)
        gr_refuse(context, "%d is not a precision", (int)precision);
    else
        context->precision = precision;
    return gr_leave_status(&call);
}

const char *gr_matrix_units(const gr_context *context) {
    if (!context || !context->backend)
        return NULL;
    gr_backend *device = context->backend->inner ? context->backend->inner : context->backend;
    const gr_kernel_extension *extension = gr_extension_for(device, context->precision);
    return extension ? extension->rung(device, context->precision) : NULL;
}

bool gr_flush(gr_context *context) {
    if (!gr_ok(context))
        return false;
    gr_backend *backend = context->backend;
    return !backend->ops->flush || backend->ops->flush(backend, &context->error);
}

gr_status gr_synchronize(gr_context *context) {
    if (gr_claim(context)) {
        if (gr_ok(context) && context->backend->ops->synchronize)
            context->backend->ops->synchronize(context->backend, &context->error);
        gr_report_index_fault(context);
        gr_unclaim(context);
    }
    return gr_status_of(context);
}

static const gr_error *error_of(const gr_context *context) {
    static const gr_error no_memory = {GR_NO_MEMORY, "out of host memory"};
    static const gr_error contested = {
        GR_INVALID, "two threads used this context at once; open one for each, or take turns"};
    return !context ? &no_memory : gr_is_contested(context) ? &contested : &context->error;
}

gr_status gr_status_of(const gr_context *context) {
    return error_of(context)->status;
}

bool gr_ok(const gr_context *context) {
    return gr_status_of(context) == GR_OK;
}

const char *gr_error_message(const gr_context *context) {
    return error_of(context)->message;
}

void gr_clear_error(gr_context *context) {
    if (context && context->backend && gr_claim(context)) {
        if (!gr_ok(context))
            gr_distrust_casts(context);
        context->error = (gr_error){0};
        gr_unclaim(context);
    }
}

void *gr_refuse(gr_context *context, const char *format, ...) {
    char cause[sizeof context->error.message];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    gr_fail(&context->error, GR_INVALID, "%s", cause);
    return NULL;
}

void *gr_out_of_memory(gr_context *context) {
    gr_fail(&context->error, GR_NO_MEMORY, "out of host memory");
    return NULL;
}
