// The way that every device has: through the host's memory.
#include "parallel/parcel.h"

#include "base/alloc.h"
#include "tensor/compute.h"
#include "tensor/loan.h"

static size_t offset_of(const gr_tensor *run) {
    return (size_t)run->view.offset * gr_element_size(run->view.dtype);
}

// NULL unless the device computes in host memory.
static void *host_address(const gr_tensor *run) {
    gr_backend *backend = run->context->backend;
    char *start = backend->ops->address ? backend->ops->address(backend, run->view.buffer) : NULL;
    return start ? start + offset_of(run) : NULL;
}

static bool download(gr_parcel *parcel, gr_tensor *run) {
    gr_context *context = run->context;
    if (parcel->bytes > parcel->spare_bytes) {
        gr_free(parcel->spare);
        parcel->spare = gr_alloc_aligned(parcel->bytes, 1);
        parcel->spare_bytes = parcel->spare ? parcel->bytes : 0;
    }
    parcel->host = parcel->spare;
    if (!parcel->host)
        return gr_no_memory(&context->error);
    return context->backend->ops->download(context->backend, run->view.buffer, offset_of(run),
                                           parcel->host, parcel->bytes, &context->error);
}

bool gr_pack(gr_parcel *parcel, gr_tensor *run, const gr_context *receiver) {
    if (!run || gr_synchronize(run->context) != GR_OK)
        return false;
    parcel->bytes = (size_t)gr_count(run) * gr_element_size(run->view.dtype);
    parcel->card = NULL;
#ifdef GR_WITH_CUDA
    if (gr_card_of(run->context))
        return gr_pack_on_card(parcel, run, receiver);
#endif
    (void)receiver;
    parcel->host = host_address(run);
    return parcel->host || download(parcel, run);
}

bool gr_unpack(const gr_parcel *parcel, gr_tensor *run) {
    if (!run || !gr_ok(run->context) || !gr_begin_write(run))
        return false;
#ifdef GR_WITH_CUDA
    if (parcel->card && gr_same_driver(parcel->card, run->context))
        return gr_unpack_on_card(parcel, run);
#endif
    gr_backend *backend = run->context->backend;
    return parcel->host == host_address(run) ||
           backend->ops->upload(backend, run->view.buffer, offset_of(run), parcel->host,
                                parcel->bytes, &run->context->error);
}

void gr_free_parcel(gr_parcel *parcel) {
    gr_free(parcel->spare);
    *parcel = (gr_parcel){0};
}

gr_tensor *gr_as_run(gr_tensor *tensor) {
    if (!tensor)
        return NULL;
    gr_tensor *dense = gr_is_dense(&tensor->view) ? tensor : gr_map(GR_MAP_COPY, tensor);
    return gr_view_reshape(dense, GR_SHAPE(gr_count(tensor)));
}

gr_tensor *gr_piece_of(gr_tensor *run, int64_t first, int parcels) {
    int64_t most = parcels * (int64_t)(GR_PARCEL_BYTES / gr_element_size(run->view.dtype));
    int64_t left = gr_count(run) - first;
    return gr_view_slice(run, 0, first, left < most ? left : most, 1);
}
