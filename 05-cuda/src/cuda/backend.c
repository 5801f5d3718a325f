// Opens the `cuda` back end, and hands each instruction to the file for its kind.
#include "cuda/backend.h"

#include "base/alloc.h"
#include "cuda/instructions.h"
#include "gemm/product.h"
#include "tensor/provider.h"

#include <stdio.h>

typedef struct cuda_backend {
    gr_backend base;
    gr_cuda_device *device;
} cuda_backend;

static gr_cuda_device *device_of(gr_backend *self) {
    return ((cuda_backend *)self)->device;
}

static gr_buffer *allocate(gr_backend *self, size_t bytes, gr_error *error) {
    return (gr_buffer *)gr_cuda_allocate(device_of(self), bytes, error);
}

static void release(gr_backend *self, gr_buffer *buffer) {
    gr_cuda_release(device_of(self), (gr_cuda_buffer *)buffer);
}

static bool upload(gr_backend *self, gr_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    CUdeviceptr target = ((gr_cuda_buffer *)buffer)->address + offset;
    return gr_cuda_upload(device_of(self), target, source, bytes, error);
}

static bool download(gr_backend *self, gr_buffer *buffer, size_t offset, void *target, size_t bytes,
                     gr_error *error) {
    CUdeviceptr source = ((gr_cuda_buffer *)buffer)->address + offset;
    return gr_cuda_download(device_of(self), target, source, bytes, error);
}

static bool multiply(gr_backend *self, const gr_instruction *matmul, gr_error *error) {
    if (matmul->out.dtype != GR_F32)
        return gr_matmul_through_f32(self, matmul, error);
    const gr_matmul_provider *provider = gr_provider_for(self, gr_input_precision(matmul));
    return provider ? provider->multiply(self, matmul, error)
                    : gr_cuda_matmul(device_of(self), matmul, error);
}

static bool run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    static bool (*const kinds[])(gr_cuda_device *, const gr_instruction *, gr_error *) = {
        [GR_MAP] = gr_cuda_map,
        [GR_REDUCE] = gr_cuda_reduce,
        [GR_GATHER] = gr_cuda_gather,
        [GR_SCATTER_ADD] = gr_cuda_scatter_add,
    };
    if (gr_uses_f64(instruction))
        return gr_fail(error, GR_UNSUPPORTED, "%s has no f64", self->name);
    if (instruction->kind == GR_MATMUL)
        return multiply(self, instruction, error);
    return kinds[instruction->kind](device_of(self), instruction, error);
}

// The driver starts each launch as soon as it can.
static bool flush(gr_backend *self, gr_error *error) {
    (void)self, (void)error;
    return true;
}

static bool synchronize(gr_backend *self, gr_error *error) {
    return gr_cuda_synchronize(device_of(self), error);
}

static void close_backend(gr_backend *self) {
    gr_cuda_close(device_of(self));
    gr_free(self);
}

static const gr_backend_ops ops = {.allocate = allocate,
                                   .release = release,
                                   .upload = upload,
                                   .download = download,
                                   .run = run,
                                   .flush = flush,
                                   .synchronize = synchronize,
                                   .close = close_backend};

gr_cuda_device *gr_cuda_device_of(gr_backend *backend) {
    return backend->ops == &ops ? device_of(backend) : NULL;
}

static gr_backend *open_backend(const char *family, int number, gr_error *error) {
    cuda_backend *backend = gr_alloc(1, sizeof *backend);
    if (!backend) {
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    gr_backend *base = &backend->base;
    snprintf(base->name, sizeof base->name, "%s:%d", family, number);
    gr_cuda_device *device = backend->device = gr_cuda_open(base->name, error);
    if (!device) {
        gr_free(backend);
        return NULL;
    }
    base->ops = &ops;
    base->emulated = device->emulated;
    snprintf(base->description, sizeof base->description, "%s, %d multiprocessors", device->model,
             device->multiprocessors);
    return base;
}

static gr_backend *open_cuda(int number, gr_error *error) {
    return open_backend("cuda", number, error);
}

static gr_backend *open_gpusim(int number, gr_error *error) {
    return open_backend("gpusim", number, error);
}

static void survey(gr_preference preferences[GR_MOST_DEVICES]) {
    int count = gr_cuda_count_devices("cuda", &(gr_error){0});
    for (int number = 0; number < count && number < GR_MOST_DEVICES; number++)
        preferences[number] = GR_PREFER_CUDA;
}

const gr_driver gr_cuda_driver = {.name = "cuda",
                                  .preference = GR_PREFER_CUDA,
                                  .numbered = true,
                                  .open = open_cuda,
                                  .survey = survey};
const gr_driver gr_gpusim_driver = {
    .name = "gpusim", .preference = GR_PREFER_NEVER, .numbered = true, .open = open_gpusim};
