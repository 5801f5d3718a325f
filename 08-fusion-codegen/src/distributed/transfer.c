// The way that every device has: through the host's memory.
#include "distributed/transfer.h"

#include "base/alloc.h"
#include "tensor/compute.h"
#include "tensor/external.h"

static size_t offset_of(const gr_tensor *run) {
    return (size_t)run->view.offset * gr_element_size(run->view.dtype);
}

// NULL unless the device computes in host memory.
static void *host_address(const gr_tensor *run) {
    gr_backend *backend = run->context->backend;
    char *start =
        backend->ops->address ? backend->ops->address(backend, run->storage->buffer) : NULL;
    return start ? start + offset_of(run) : NULL;
}

static bool download(gr_transfer_buffer *transfer, gr_tensor *run) {
    gr_context *context = run->context;
    if (transfer->bytes > transfer->spare_bytes) {
        gr_free(transfer->spare);
        transfer->spare = gr_alloc_aligned(transfer->bytes, 1);
        transfer->spare_bytes = transfer->spare ? transfer->bytes : 0;
    }
    transfer->host = transfer->spare;
    if (!transfer->host)
        return gr_no_memory(&context->error);
    return context->backend->ops->download(context->backend, run->storage->buffer, offset_of(run),
                                           transfer->host, transfer->bytes, &context->error);
}

bool gr_pack(gr_transfer_buffer *transfer, gr_tensor *run, const gr_context *receiver) {
    if (!run || gr_synchronize(run->context) != GR_OK)
        return false;
    transfer->bytes = (size_t)gr_count(run) * gr_element_size(run->view.dtype);
    transfer->card = NULL;
#ifdef GR_WITH_CUDA
    if (gr_card_of(run->context))
        return gr_pack_on_card(transfer, run, receiver);
#endif
    (void)receiver;
    transfer->host = host_address(run);
    return transfer->host || download(transfer, run);
}

bool gr_unpack(const gr_transfer_buffer *transfer, gr_tensor *run) {
    if (!run || !gr_ok(run->context) || !gr_begin_write(run))
        return false;
#ifdef GR_WITH_CUDA
    if (transfer->card && gr_same_driver(transfer->card, run->context))
        return gr_unpack_on_card(transfer, run);
#endif
    gr_backend *backend = run->context->backend;
    return transfer->host == host_address(run) ||
           backend->ops->upload(backend, run->storage->buffer, offset_of(run), transfer->host,
                                transfer->bytes, &run->context->error);
}

void gr_free_transfer_buffer(gr_transfer_buffer *transfer) {
    gr_free(transfer->spare);
    *transfer = (gr_transfer_buffer){0};
}

gr_tensor *gr_as_run(gr_tensor *tensor) {
    if (!tensor || !gr_widen_storage(tensor->storage))
        return NULL;
    gr_tensor *dense = gr_is_dense(&tensor->view) ? tensor : gr_map(GR_MAP_COPY, tensor);
    return gr_view_reshape(dense, GR_SHAPE(gr_count(tensor)));
}

gr_tensor *gr_piece_of(gr_tensor *run, int64_t first, int transfers) {
    int64_t most = transfers * (int64_t)(GR_TRANSFER_BYTES / gr_element_size(run->view.dtype));
    int64_t left = gr_count(run) - first;
    return gr_view_slice(run, 0, first, left < most ? left : most, 1);
}
