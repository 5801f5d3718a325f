// Tensors from and to DLPack.
#include "exchange/dlpack.h"

#include "base/alloc.h"
#include "exchange/foreign.h"
#include "tensor/call.h"
#include "tensor/narrow.h"

#include <gradus/exchange.h>

static const gr_dlpack_type types[GR_DTYPE_COUNT] = {
    [GR_F32] = {GR_DLPACK_FLOAT, 32, 1}, [GR_F64] = {GR_DLPACK_FLOAT, 64, 1},
    [GR_F16] = {GR_DLPACK_FLOAT, 16, 1}, [GR_BF16] = {GR_DLPACK_BFLOAT, 16, 1},
    [GR_I32] = {GR_DLPACK_INT, 32, 1},   [GR_I64] = {GR_DLPACK_INT, 64, 1},
    [GR_U8] = {GR_DLPACK_UINT, 8, 1},
};

static bool find_dtype(gr_dlpack_type type, gr_dtype *dtype, gr_error *error) {
    if (type.lanes != 1)
        return gr_fail(error, GR_UNSUPPORTED, "elements of %d lanes are not supported", type.lanes);
    for (int i = 0; i < GR_DTYPE_COUNT; i++) {
        *dtype = (gr_dtype)i;
        if (types[i].code == type.code && types[i].bits == type.bits)
            return true;
    }
    static const char *const names[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    if (type.code > GR_DLPACK_BOOL)
        return gr_fail(error, GR_UNSUPPORTED, "the type with code %d and %d bits is not supported",
                       type.code, type.bits);
    return gr_fail(error, GR_UNSUPPORTED, "the type %s%d is not supported", names[type.code],
                   type.bits);
}

static bool describe(gr_context *context, const gr_dlpack *source, gr_foreign *array) {
    gr_error *error = &context->error;
    if (source->version.major != GR_DLPACK_MAJOR)
        return gr_fail(error, GR_UNSUPPORTED, "DLPack %u.%u is not supported, only 1.x",
                       source->version.major, source->version.minor);
    const struct gr_dlpack_tensor *tensor = &source->dl_tensor;
    int device = tensor->device.type;
    if (device != GR_DLPACK_CPU && device != GR_DLPACK_CUDA_HOST && device != GR_DLPACK_ROCM_HOST)
        return gr_fail(error, GR_UNSUPPORTED,
                       "the tensor is on a device of DLPack type %d; move it to the CPU", device);

    *array = (gr_foreign){.shape.rank = tensor->ndim, .dense = !tensor->strides};
    if (!find_dtype(tensor->dtype, &array->dtype, error) || !gr_check_shape(context, &array->shape))
        return false;
    if (tensor->ndim > 0 && !tensor->shape)
        return gr_fail(error, GR_INVALID, "the shape is NULL");
    for (int axis = 0; axis < tensor->ndim; axis++) {
        array->shape.sizes[axis] = tensor->shape[axis];
        array->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
    }
    array->first = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    array->read_only = source->flags & GR_DLPACK_READ_ONLY ? "its owner flagged it so" : NULL;
    return true;
}

static void call_deleter(void *owner) {
    gr_dlpack *source = owner;
    if (source && source->deleter)
        source->deleter(source);
}

static gr_tensor *import(gr_context *context, const gr_dlpack *source,
                         gr_external_storage *external) {
    if (!external)
        return gr_out_of_memory(context);
    if (!source)
        return gr_refuse(context, "the DLPack tensor is NULL");
    gr_foreign array = {0};
    return describe(context, source, &array) ? gr_import(context, array, external) : NULL;
}

gr_tensor *gr_from_dlpack(gr_context *context, gr_dlpack *source) {
    gr_external_storage *external = gr_create_external(call_deleter, source);
    gr_call call = GR_CALL_ON(context);
    gr_tensor *tensor = gr_enter(&call) ? gr_leave(&call, import(context, source, external)) : NULL;
    gr_release_external(external);
    return tensor;
}

// All that an export needs, so that it points into no context.
typedef struct exported {
    gr_dlpack managed;
    gr_view view;                  // for its sizes and strides
    gr_external_storage *external; // NULL if there are no elements
} exported;

static void delete_export(gr_dlpack *managed) {
    exported *self = managed->manager_ctx;
    gr_release_external(self->external);
    gr_free(self);
}

static gr_dlpack *export_tensor(gr_tensor *tensor) {
    gr_backend *backend = tensor->context->backend;
    if (!backend->ops->surrender) {
        gr_fail(&tensor->context->error, GR_UNSUPPORTED,
                "%s does not share its memory with the host; copy the values with gr_read",
                backend->name);
        return NULL;
    }
    if (!gr_widen_storage(tensor->storage))
        return NULL;
    exported *self = gr_alloc(1, sizeof *self);
    if (!self)
        return gr_out_of_memory(tensor->context);
    gr_view *view = &self->view;
    *view = gr_stored_view(tensor);

    char *first = NULL;
    if (gr_count(tensor) > 0) {
        self->external = gr_export_storage(tensor->storage);
        if (!self->external) {
            gr_free(self);
            return NULL;
        }
        first = backend->ops->address(backend, view->buffer);
        first += (size_t)view->offset * gr_element_size(view->dtype);
    }
    bool read_only = tensor->storage->read_only || gr_may_self_overlap(&view->shape, view->strides);
    self->managed = (gr_dlpack){
        .version = {GR_DLPACK_MAJOR, 0},
        .manager_ctx = self,
        .deleter = delete_export,
        .flags = read_only ? GR_DLPACK_READ_ONLY : 0,
        .dl_tensor = {.data = first,
                      .device = {GR_DLPACK_CPU, 0},
                      .ndim = view->shape.rank,
                      .dtype = types[view->dtype],
                      .shape = view->shape.sizes,
                      .strides = view->strides},
    };
    return &self->managed;
}

gr_dlpack *gr_to_dlpack(gr_tensor *tensor) {
    if (!tensor)
        return NULL;
    gr_synchronize(tensor->context); // outside the frame: what it finds is an earlier call's fault
    gr_call call = GR_CALL(tensor);
    if (!gr_enter(&call))
        return NULL;
    gr_dlpack *managed = export_tensor(tensor);
    gr_leave(&call, NULL);
    return managed;
}
