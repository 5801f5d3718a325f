// Bytes on their way from one device to another. The sender packs and the receiver unpacks, so each
// thread touches its own context only.
#pragma once

#include "tensor/core.h"

// Longer tensors go in pieces, which bounds the memory that lies between the devices.
enum { GR_TRANSFER_BYTES = 16 << 20 };

// Starts zeroed, and can be packed again and again.
typedef struct gr_transfer_buffer {
    size_t bytes;
    void *host;                  // where they lie in host memory, or NULL if they are still
    struct gr_cuda_device *card; // on this card, which otherwise has pinned `host`,
    uint64_t address;            // at this address
    void *spare;
    size_t spare_bytes;
} gr_transfer_buffer;

// `run` is dense and not empty. It waits for the device, and copies only if `receiver` could not
// read the tensor itself: so leave that unchanged until it has been unpacked. With a
// receiver of NULL the bytes are on the host.
bool gr_pack(gr_transfer_buffer *transfer, gr_tensor *run, const gr_context *receiver);

// Overwrites `run`. Once it returns, the sender may pack again.
bool gr_unpack(const gr_transfer_buffer *transfer, gr_tensor *run);

void gr_free_transfer_buffer(gr_transfer_buffer *transfer);

// The elements as a dense vector: a view if `tensor` is dense, and otherwise a copy.
gr_tensor *gr_as_run(gr_tensor *tensor);

// The part of a run that starts at `first` and fills at most `transfers` times GR_TRANSFER_BYTES.
gr_tensor *gr_piece_of(gr_tensor *run, int64_t first, int transfers);

// ---- cuda_transfer.c, in a build with chapter 05

// NULL unless the context computes through the CUDA driver.
struct gr_cuda_device *gr_card_of(const gr_context *context);

// Of a dense tensor on such a device, once its context is flushed. 0 on failure.
uint64_t gr_card_address(gr_tensor *run);

bool gr_pack_on_card(gr_transfer_buffer *transfer, gr_tensor *run, const gr_context *receiver);
bool gr_same_driver(const struct gr_cuda_device *card, const gr_context *other);
bool gr_unpack_on_card(const gr_transfer_buffer *transfer, gr_tensor *run);
