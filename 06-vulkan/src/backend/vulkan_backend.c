// Opens the `vulkan` back end, and hands each instruction to the file for its kind.
#include "backend/vulkan_backend.h"

#include "backend/instructions.h"
#include "base/alloc.h"
#include "tensor/provider.h"
#include "vulkan_gemm/product.h"

#include <stdio.h>
#include <string.h>

// Whoever reads a result asks next whether an index was bad. On a discrete card that would be a
// second submission, so a small result, such as a loss, brings the answer with it.
enum { SMALL_BYTES = 1024 };

typedef struct fault_watch {
    gr_buffer *buffer;  // the last gather's or scatter-add's, until it is read
    bool known;         // `value` is what it holds now
    int64_t dispatches; // the device's count at that time
    gr_index_fault value;
} fault_watch;

typedef struct vulkan_backend {
    gr_backend base;
    gr_vulkan_device *device;
    fault_watch fault;
} vulkan_backend;

static gr_vulkan_device *device_of(gr_backend *self) {
    return ((vulkan_backend *)self)->device;
}

static gr_buffer *allocate(gr_backend *self, size_t bytes, gr_error *error) {
    return (gr_buffer *)gr_vulkan_allocate(device_of(self), bytes, error);
}

static void release(gr_backend *self, gr_buffer *buffer) {
    fault_watch *watch = &((vulkan_backend *)self)->fault;
    if (buffer == watch->buffer)
        *watch = (fault_watch){0};
    gr_vulkan_release(device_of(self), (gr_vulkan_buffer *)buffer);
}

static bool upload(gr_backend *self, gr_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    ((vulkan_backend *)self)->fault.known = false;
    return gr_vulkan_upload(device_of(self), (gr_vulkan_buffer *)buffer, offset, source, bytes,
                            error);
}

// Gathers the fault and the bytes in one buffer, and downloads that.
static bool download_with_fault(gr_vulkan_device *device, fault_watch *watch, gr_buffer *buffer,
                                size_t offset, void *target, size_t bytes, gr_error *error) {
    const size_t first = sizeof watch->value;
    unsigned char both[sizeof watch->value + SMALL_BYTES];
    gr_vulkan_buffer *parcel = gr_vulkan_allocate(device, sizeof both, error);
    watch->known =
        parcel &&
        gr_vulkan_copy(device, parcel, 0, (gr_vulkan_buffer *)watch->buffer, 0, first, error) &&
        gr_vulkan_copy(device, parcel, first, (gr_vulkan_buffer *)buffer, offset, bytes, error) &&
        gr_vulkan_download(device, parcel, 0, both, first + bytes, error);
    gr_vulkan_release(device, parcel);
    if (watch->known) {
        watch->dispatches = device->counts.dispatches;
        memcpy(&watch->value, both, first);
        memcpy(target, both + first, bytes);
    }
    return watch->known;
}

static bool download(gr_backend *self, gr_buffer *buffer, size_t offset, void *target, size_t bytes,
                     gr_error *error) {
    gr_vulkan_device *device = device_of(self);
    fault_watch *watch = &((vulkan_backend *)self)->fault;
    watch->known &= watch->dispatches == device->counts.dispatches;
    if (buffer == watch->buffer) {
        fault_watch seen = *watch;
        *watch = (fault_watch){0};
        if (seen.known && offset == 0 && bytes == sizeof seen.value) {
            memcpy(target, &seen.value, bytes);
            return true;
        }
    }
    if (watch->buffer && !watch->known && bytes <= SMALL_BYTES)
        return download_with_fault(device, watch, buffer, offset, target, bytes, error);
    return gr_vulkan_download(device, (gr_vulkan_buffer *)buffer, offset, target, bytes, error);
}

static bool multiply(gr_backend *self, const gr_instruction *matmul, gr_error *error) {
    if (matmul->out.dtype != GR_F32)
        return gr_matmul_through_f32(self, matmul, error);
    const gr_matmul_provider *provider = gr_provider_for(self, gr_input_precision(matmul));
    return provider ? provider->multiply(self, matmul, error)
                    : gr_vulkan_matmul(device_of(self), matmul, error);
}

static bool run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    static bool (*const kinds[])(gr_vulkan_device *, const gr_instruction *, gr_error *) = {
        [GR_MAP] = gr_vulkan_map,
        [GR_REDUCE] = gr_vulkan_reduce,
        [GR_GATHER] = gr_vulkan_gather,
        [GR_SCATTER_ADD] = gr_vulkan_scatter_add,
    };
    if (gr_uses_f64(instruction))
        return gr_fail(error, GR_UNSUPPORTED, "%s has no f64", self->name);
    if (instruction->kind == GR_GATHER || instruction->kind == GR_SCATTER_ADD)
        ((vulkan_backend *)self)->fault.buffer = instruction->indexed.fault;
    if (instruction->kind == GR_MATMUL)
        return multiply(self, instruction, error);
    return kinds[instruction->kind](device_of(self), instruction, error);
}

// The optimizer flushes after each step. Submitting here would make reading the step's loss a
// second submission, so the work starts when a result is asked for or the command buffer is full.
static bool flush(gr_backend *self, gr_error *error) {
    (void)self, (void)error;
    return true;
}

static bool synchronize(gr_backend *self, gr_error *error) {
    return gr_vulkan_synchronize(device_of(self), error);
}

static void close_backend(gr_backend *self) {
    gr_vulkan_close(device_of(self));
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

gr_vulkan_device *gr_vulkan_device_of(gr_backend *backend) {
    return backend->ops == &ops ? device_of(backend) : NULL;
}

static gr_backend *open_backend(int number, gr_error *error) {
    gr_vulkan_device *device = gr_vulkan_open(number, error);
    if (!device)
        return NULL;
    vulkan_backend *backend = gr_alloc(1, sizeof *backend);
    if (!backend) {
        gr_vulkan_close(device);
        gr_fail(error, GR_NO_MEMORY, "out of memory");
        return NULL;
    }
    *backend = (vulkan_backend){{.ops = &ops, .emulated = device->emulated}, device, {0}};
    snprintf(backend->base.name, sizeof backend->base.name, "%s", device->name);
    snprintf(backend->base.description, sizeof backend->base.description, "%.80s, %.45s",
             device->model, device->driver);
    return &backend->base;
}

static void survey(gr_preference preferences[GR_MOST_DEVICES]) {
    static const gr_preference of_kind[] = {
        [GR_VULKAN_DISCRETE] = GR_PREFER_DISCRETE_GPU,
        [GR_VULKAN_INTEGRATED] = GR_PREFER_INTEGRATED_GPU,
        [GR_VULKAN_OTHER] = GR_PREFER_INTEGRATED_GPU, // such as a virtual machine's
        [GR_VULKAN_CPU] = GR_PREFER_NEVER,
    };
    gr_vulkan_description found[GR_VULKAN_MOST_DEVICES];
    int count = gr_vulkan_survey(found, &(gr_error){0});
    for (int number = 0; number < count && number < GR_MOST_DEVICES; number++)
        preferences[number] = of_kind[found[number].kind];
}

const gr_driver gr_vulkan_driver = {.name = "vulkan",
                                    .preference = GR_PREFER_DISCRETE_GPU,
                                    .numbered = true,
                                    .open = open_backend,
                                    .survey = survey};
