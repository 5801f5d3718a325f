// CUDA's quicker ways: from card to card where the driver allows it, and otherwise through pinned
// memory, which a card can read and write by itself.
#include "backend/cuda_backend.h"
#include "distributed/transfer.h"
#include "jit/recorder.h"

gr_cuda_device *gr_card_of(const gr_context *context) {
    gr_backend *backend = context ? context->backend : NULL;
    gr_cuda_device *card =
        backend ? gr_cuda_device_of(backend->inner ? backend->inner : backend) : NULL;
    return card && !card->gpu.counter ? card : NULL; // one that only counts has no driver
}

// Where the run starts. There is no buffer if that fails.
static gr_gpu_span start_of(gr_tensor *run) {
    gr_buffer *buffer =
        gr_device_buffer(run->context->backend, run->storage->buffer, &run->context->error);
    return (gr_gpu_span){.buffer = (gr_gpu_buffer *)buffer,
                         .offset = (size_t)run->view.offset * gr_element_size(run->view.dtype)};
}

uint64_t gr_card_address(gr_tensor *run) {
    gr_gpu_span start = start_of(run);
    return gr_gpu_address(start.buffer, start.offset);
}

bool gr_same_driver(const gr_cuda_device *card, const gr_context *other) {
    const gr_cuda_device *other_card = gr_card_of(other);
    return card && other_card && other_card->api->library == card->api->library;
}

static bool can_reach(const gr_cuda_device *reader, const gr_cuda_device *card) {
    int can = 0;
    return reader->handle == card->handle ||
           (reader->api->cuDeviceCanAccessPeer(&can, reader->handle, card->handle) ==
                CUDA_SUCCESS &&
            can);
}

bool gr_pack_on_card(gr_transfer_buffer *transfer, gr_tensor *run, const gr_context *receiver) {
    gr_error *error = &run->context->error;
    gr_cuda_device *card = transfer->card = gr_card_of(run->context);
    transfer->host = NULL;
    gr_gpu_span start = start_of(run);
    if (!start.buffer)
        return false;
    transfer->address = gr_gpu_address(start.buffer, start.offset);
    if (gr_same_driver(card, receiver) && can_reach(gr_card_of(receiver), card))
        return true;
    transfer->host = gr_cuda_pinned(card, transfer->bytes, error);
    return transfer->host && gr_gpu_download(&card->gpu, start.buffer, start.offset, transfer->host,
                                             transfer->bytes, error);
}

static bool copy_from_peer(gr_cuda_device *card, CUdeviceptr target,
                           const gr_transfer_buffer *transfer, gr_error *error) {
    // Access is one-way, and stays on. Where it is refused, the driver stages the copy by itself.
    if (card->handle != transfer->card->handle)
        card->api->cuCtxEnablePeerAccess(transfer->card->context, 0);
    return GR_CUDA_CALL(card->api, error, cuMemcpyPeerAsync, target, card->context,
                        transfer->address, transfer->card->context, transfer->bytes, card->stream);
}

// The copy is in the receiver's stream, after whatever still reads the target. The sender's stream
// knows nothing of it, and so it has to end before the sender is let go.
bool gr_unpack_on_card(const gr_transfer_buffer *transfer, gr_tensor *run) {
    gr_error *error = &run->context->error;
    gr_cuda_device *card = gr_card_of(run->context);
    CUdeviceptr target = gr_flush(run->context) ? gr_card_address(run) : 0;
    return target && gr_cuda_enter(card, error) &&
           gr_cuda_leave(card, transfer->host
                                   ? GR_CUDA_CALL(card->api, error, cuMemcpyHtoDAsync, target,
                                                  transfer->host, transfer->bytes, card->stream)
                                   : copy_from_peer(card, target, transfer, error)) &&
           gr_gpu_synchronize(&card->gpu, error);
}
