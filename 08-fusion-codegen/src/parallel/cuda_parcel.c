// CUDA's quicker ways: from card to card where the driver allows it, and otherwise through pinned
// memory, which a card can read and write by itself.
#include "compiler/recorder.h"
#include "cuda/backend.h"
#include "parallel/parcel.h"

gr_cuda_device *gr_card_of(const gr_context *context) {
    gr_backend *backend = context ? context->backend : NULL;
    return backend ? gr_cuda_device_of(backend->inner ? backend->inner : backend) : NULL;
}

uint64_t gr_card_address(gr_tensor *run) {
    gr_buffer *buffer =
        gr_device_buffer(run->context->backend, run->view.buffer, &run->context->error);
    uint64_t offset = (uint64_t)run->view.offset * gr_element_size(run->view.dtype);
    return buffer ? ((gr_cuda_buffer *)buffer)->address + offset : 0;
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

bool gr_pack_on_card(gr_parcel *parcel, gr_tensor *run, const gr_context *receiver) {
    gr_error *error = &run->context->error;
    gr_cuda_device *card = parcel->card = gr_card_of(run->context);
    parcel->host = NULL;
    parcel->address = gr_card_address(run);
    if (!parcel->address)
        return false;
    if (gr_same_driver(card, receiver) && can_reach(gr_card_of(receiver), card))
        return true;
    parcel->host = gr_cuda_pinned(card, parcel->bytes, error);
    return parcel->host &&
           gr_cuda_download(card, parcel->host, parcel->address, parcel->bytes, error);
}

static bool copy_from_peer(gr_cuda_device *card, CUdeviceptr target, const gr_parcel *parcel,
                           gr_error *error) {
    // Access is one-way, and stays on. Where it is refused, the driver stages the copy by itself.
    if (card->handle != parcel->card->handle)
        card->api->cuCtxEnablePeerAccess(parcel->card->context, 0);
    return GR_CUDA_CALL(card->api, error, cuMemcpyPeerAsync, target, card->context, parcel->address,
                        parcel->card->context, parcel->bytes, card->stream);
}

// The copy is in the receiver's stream, after whatever still reads the target. The sender's stream
// knows nothing of it, and so it has to end before the sender is let go.
bool gr_unpack_on_card(const gr_parcel *parcel, gr_tensor *run) {
    gr_error *error = &run->context->error;
    gr_cuda_device *card = gr_card_of(run->context);
    CUdeviceptr target = gr_flush(run->context) ? gr_card_address(run) : 0;
    return target && gr_cuda_enter(card, error) &&
           (parcel->host ? GR_CUDA_CALL(card->api, error, cuMemcpyHtoDAsync, target, parcel->host,
                                        parcel->bytes, card->stream)
                         : copy_from_peer(card, target, parcel, error)) &&
           gr_cuda_synchronize(card, error);
}
