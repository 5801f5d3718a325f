// The life of a tensor: storage and views are counted references, and a scope holds one of them.
#include "base/alloc.h"
#include "tensor/core.h"

static void release(gr_tensor *tensor);

static void destroy_storage(gr_owned *owned) {
    gr_storage *storage = (gr_storage *)owned;
    gr_context *context = storage->context;
    gr_backend *backend = context->backend;
    gr_owned *link = storage->external_link;
    // Shared memory may be freed or reused at once, so deferred work must be done with it.
    if (link && backend->ops->synchronize)
        backend->ops->synchronize(backend, &context->error);
    if (storage->buffer)
        backend->ops->release(backend, storage->buffer);
    // With references left, the context is closing, and destroys the casts' storage by itself.
    for (int i = 0; i < GR_HALF_TYPES && storage->references == 0; i++)
        if (storage->casts[i].values)
            release(storage->casts[i].values);
    gr_slab_give(&context->storages, storage);
    if (link)
        gr_disown(link);
}

static void release(gr_tensor *tensor) {
    if (--tensor->references > 0)
        return;
    if (tensor->storage && --tensor->storage->references == 0)
        gr_disown(&tensor->storage->owned);
    if (tensor->node)
        tensor->context->release_node(tensor->context, tensor->node);
    gr_slab_give(&tensor->context->tensors, tensor);
}

// Claims the tensor's context, unless the tensor has been freed.
static bool claim_alive(const gr_tensor *tensor, const char *function) {
    if (!tensor || !gr_claim(tensor->context))
        return false;
    if (tensor->references > 0)
        return true;
    gr_refuse(tensor->context, "%s: the tensor has been freed already", function);
    gr_unclaim(tensor->context);
    return false;
}

gr_tensor *gr_keep(gr_tensor *tensor) {
    if (!claim_alive(tensor, __func__))
        return NULL;
    tensor->references++;
    gr_unclaim(tensor->context);
    return tensor;
}

void gr_release(gr_tensor *tensor) {
    if (!claim_alive(tensor, __func__))
        return;
    gr_context *context = tensor->context;
    release(tensor);
    gr_unclaim(context);
}

// Gives one reference to the current scope.
static gr_tensor *give_to_scope(gr_tensor *tensor) {
    gr_context *context = tensor->context;
    gr_tensor **scoped = (gr_tensor **)gr_grow((void *)context->scoped, &context->scoped_capacity,
                                               context->scoped_count + 1, sizeof(gr_tensor *));
    if (!scoped) {
        release(tensor);
        return gr_out_of_memory(context);
    }
    context->scoped = scoped;
    scoped[context->scoped_count++] = tensor;
    return tensor;
}

gr_scope gr_scope_begin(gr_context *context) {
    if (!gr_claim(context))
        return (gr_scope){context, 0};
    gr_scope scope = {context, context->scoped_count};
    gr_unclaim(context);
    return scope;
}

static void release_scope(gr_scope scope) {
    while (scope.context->scoped_count > scope.mark)
        release(scope.context->scoped[--scope.context->scoped_count]);
}

gr_tensor *gr_scope_return(gr_scope scope, gr_tensor *result) {
    if (!gr_claim(scope.context))
        return NULL;
    result = gr_keep(result);
    release_scope(scope);
    result = result ? give_to_scope(result) : NULL;
    gr_unclaim(scope.context);
    return result;
}

void gr_scope_end(gr_scope scope) {
    gr_scope_return(scope, NULL);
}

static gr_tensor *make_tensor(gr_context *context, gr_storage *storage, const gr_view *view) {
    if (!gr_ok(context))
        return NULL;
    gr_tensor *tensor = gr_slab_take(&context->tensors);
    if (!tensor)
        return gr_out_of_memory(context);
    *tensor = (gr_tensor){.context = context, .storage = storage, .view = *view, .references = 1};
    if (storage)
        storage->references++;
    return give_to_scope(tensor);
}

gr_tensor *gr_alias(const gr_tensor *tensor) {
    return tensor ? make_tensor(tensor->context, tensor->storage, &tensor->view) : NULL;
}

gr_tensor *gr_whole_storage(gr_storage *storage) {
    int64_t count = (int64_t)(storage->bytes / gr_element_size(storage->dtype));
    return make_tensor(storage->context, storage,
                       &(gr_view){.dtype = GR_F32, .shape = GR_SHAPE(count), .strides = {1}});
}

gr_tensor *gr_constant(const gr_tensor *like, double value) {
    if (!like)
        return NULL;
    return make_tensor(like->context, NULL,
                       &(gr_view){.dtype = like->view.dtype, .constant = value});
}

gr_tensor *gr_unbacked(gr_context *context, const gr_view *view) {
    gr_tensor *tensor = make_tensor(context, NULL, view);
    if (!tensor)
        return NULL;
    gr_storage *storage = gr_slab_take(&context->storages);
    if (!storage)
        return gr_out_of_memory(context);
    *storage = (gr_storage){.context = context, .references = 1, .dtype = view->dtype};
    gr_own(&context->live_storage, &storage->owned, destroy_storage);
    tensor->storage = storage;
    return tensor;
}

gr_tensor *gr_empty(gr_context *context, gr_dtype dtype, gr_shape shape) {
    if (!gr_ok(context) || !gr_check_dtype(context, dtype) || !gr_check_shape(context, &shape))
        return NULL;
    gr_view view = gr_dense_view(dtype, shape);
    int64_t count = gr_shape_count(&shape);
    gr_tensor *tensor = gr_unbacked(context, &view);
    if (tensor && count > 0) {
        gr_storage *storage = tensor->storage;
        storage->bytes = (size_t)count * gr_element_size(dtype);
        storage->buffer =
            context->backend->ops->allocate(context->backend, storage->bytes, &context->error);
        tensor->view.buffer = storage->buffer;
    }
    return gr_ok(context) ? tensor : NULL;
}

gr_tensor *gr_empty_like(const gr_tensor *like) {
    return like ? gr_empty(like->context, like->view.dtype, like->view.shape) : NULL;
}
