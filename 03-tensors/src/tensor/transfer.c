// Moving values between the host and a tensor, and writing to a tensor in place.
#include "tensor/call.h"
#include "tensor/compute.h"
#include "tensor/external.h"

#include <math.h>

static size_t byte_count(const gr_tensor *tensor) {
    return (size_t)gr_count(tensor) * gr_element_size(tensor->view.dtype);
}

static size_t byte_offset(const gr_tensor *tensor) {
    return (size_t)tensor->view.offset * gr_element_size(tensor->view.dtype);
}

static bool check_array(const gr_tensor *tensor, const void *values, size_t bytes) {
    gr_error *error = &tensor->context->error;
    if (bytes != byte_count(tensor))
        return gr_fail(error, GR_INVALID, "the tensor holds %zu bytes, but the array %zu",
                       byte_count(tensor), bytes);
    return values || bytes == 0 || gr_fail(error, GR_INVALID, "the array of values is NULL");
}

static gr_tensor *upload(gr_tensor *tensor, const void *values) {
    if (!tensor || !check_array(tensor, values, byte_count(tensor)))
        return NULL;
    if (gr_count(tensor) == 0)
        return tensor;
    if (!gr_is_dense(&tensor->view))
        return gr_map_into(tensor, GR_MAP_COPY, upload(gr_empty_like(tensor), values));

    gr_backend *backend = tensor->context->backend;
    bool done = gr_begin_write(tensor) &&
                backend->ops->upload(backend, tensor->storage->buffer, byte_offset(tensor), values,
                                     byte_count(tensor), &tensor->context->error);
    return done ? tensor : NULL;
}

static void download(gr_tensor *tensor, void *values) {
    if (gr_count(tensor) == 0)
        return;
    tensor = gr_decoded(tensor);
    if (!tensor)
        return;
    bool is_ready = gr_is_dense(&tensor->view) && !gr_is_narrow(tensor);
    gr_tensor *dense = is_ready ? tensor : gr_map(GR_MAP_COPY, tensor);
    gr_backend *backend = tensor->context->backend;
    if (dense)
        backend->ops->download(backend, dense->storage->buffer, byte_offset(dense), values,
                               byte_count(dense), &dense->context->error);
}

gr_tensor *gr_from(gr_context *context, gr_dtype dtype, gr_shape shape, const void *values) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    return gr_leave(&call, upload(gr_empty(context, dtype, shape), values));
}

gr_status gr_read(gr_tensor *tensor, void *values, size_t bytes) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (check_array(tensor, values, bytes))
        download(tensor, values);
    gr_leave(&call, NULL);
    gr_report_index_fault(call.context); // outside the frame: the fault is an earlier call's
    return gr_status_of(call.context);
}

double gr_item(gr_tensor *tensor) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return NAN;
    union {
        double f64;
        float f32;
        int64_t i64;
        int32_t i32;
        uint16_t half;
    } element = {0};
    if (gr_count(tensor) == 1)
        download(tensor, &element);
    else
        gr_refuse(call.context, "it needs a tensor with one element");
    gr_leave(&call, NULL);
    gr_report_index_fault(call.context);

    gr_dtype dtype = tensor->view.dtype;
    if (!gr_ok(call.context))
        return NAN;
    return gr_is_real(dtype) ? gr_load_real(&element, dtype, 0)
                             : (double)gr_load_integer(&element, dtype, 0);
}

// The tape cannot follow a write, and a silently wrong gradient is the worst kind.
static bool check_unrecorded(const gr_call *call) {
    for (int i = 0; i < call->count; i++)
        if (call->inputs[i]->node && call->context->recording)
            return gr_fail(&call->context->error, GR_INVALID,
                           "no gradient passes through a write; use gr_detach, or turn off "
                           "gr_record_gradients");
    return true;
}

static bool prepare_write(const gr_call *call) {
    return check_unrecorded(call) && gr_widen_storage(call->inputs[0]->storage);
}

gr_status gr_write(gr_tensor *tensor, const void *values, size_t bytes) {
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (prepare_write(&call) && check_array(tensor, values, bytes))
        upload(tensor, values);
    return gr_leave_status(&call);
}

gr_status gr_assign(gr_tensor *target, gr_tensor *source) {
    gr_call call = GR_CALL(target, source);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (prepare_write(&call) && gr_check_same_type(target, source))
        gr_map_into(target, GR_MAP_COPY, source);
    return gr_leave_status(&call);
}

gr_status gr_add_to(gr_tensor *target, gr_tensor *source) {
    gr_call call = GR_CALL(target, source);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (prepare_write(&call))
        gr_map_into(target, GR_MAP_ADD, target, source);
    return gr_leave_status(&call);
}
