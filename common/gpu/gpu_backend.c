// The back-end interface, on a GPU's two tables.
#include "gpu/gpu_backend.h"

#include "backend/extension.h"
#include "base/alloc.h"

#include <string.h>

// Whoever reads a result asks next whether an index was bad. On a batched device that would be a
// second submission, so a small result, such as a loss, brings the answer with it.
enum { SMALL_BYTES = 1024 };

typedef struct fault_watch {
    gr_gpu_buffer *buffer; // the last gather's or scatter-add's, until it is read
    bool known;            // `value` is what it holds now
    int64_t dispatches;    // the device's count at that time
    gr_index_fault value;
} fault_watch;

typedef struct gpu_backend {
    gr_backend base;
    gr_gpu_device *device;
    const gr_gpu_kernels *kernels;
    fault_watch fault;
} gpu_backend;

static gpu_backend *gpu_of(gr_backend *self) {
    return (gpu_backend *)self;
}

static gr_buffer *allocate(gr_backend *self, size_t bytes, gr_error *error) {
    return (gr_buffer *)gr_gpu_allocate(gpu_of(self)->device, bytes, error);
}

static void release(gr_backend *self, gr_buffer *buffer) {
    gpu_backend *gpu = gpu_of(self);
    if ((gr_gpu_buffer *)buffer == gpu->fault.buffer)
        gpu->fault = (fault_watch){0};
    gr_gpu_release(gpu->device, (gr_gpu_buffer *)buffer);
}

static bool upload(gr_backend *self, gr_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error) {
    gpu_backend *gpu = gpu_of(self);
    gpu->fault.known = false;
    return gr_gpu_upload(gpu->device, (gr_gpu_buffer *)buffer, offset, source, bytes, error);
}

// Gathers the fault and the bytes in one buffer, and downloads that.
static bool download_with_fault(gr_gpu_device *device, fault_watch *watch, gr_gpu_buffer *source,
                                size_t offset, void *target, size_t bytes, gr_error *error) {
    const size_t first = sizeof watch->value;
    unsigned char both[sizeof watch->value + SMALL_BYTES];
    gr_gpu_buffer *transfer = gr_gpu_allocate(device, sizeof both, error);
    watch->known = transfer && gr_gpu_copy(device, transfer, 0, watch->buffer, 0, first, error) &&
                   gr_gpu_copy(device, transfer, first, source, offset, bytes, error) &&
                   gr_gpu_download(device, transfer, 0, both, first + bytes, error);
    gr_gpu_release(device, transfer);
    if (watch->known) {
        watch->dispatches = device->counts.dispatches;
        memcpy(&watch->value, both, first);
        memcpy(target, both + first, bytes);
    }
    return watch->known;
}

static bool download(gr_backend *self, gr_buffer *buffer, size_t offset, void *target, size_t bytes,
                     gr_error *error) {
    gr_gpu_device *device = gpu_of(self)->device;
    gr_gpu_buffer *source = (gr_gpu_buffer *)buffer;
    fault_watch *watch = &gpu_of(self)->fault;
    watch->known &= watch->dispatches == device->counts.dispatches;
    if (source == watch->buffer) {
        fault_watch seen = *watch;
        *watch = (fault_watch){0};
        if (seen.known && offset == 0 && bytes == sizeof seen.value) {
            memcpy(target, &seen.value, bytes);
            return true;
        }
    }
    if (watch->buffer && !watch->known && bytes <= SMALL_BYTES)
        return download_with_fault(device, watch, source, offset, target, bytes, error);
    return gr_gpu_download(device, source, offset, target, bytes, error);
}

static bool convert(gr_backend *self, const gr_view *to, const gr_view *from, gr_error *error) {
    gr_instruction copy = {
        .kind = GR_MAP, .map = GR_MAP_COPY, .out = *to, .in = {*from}, .inputs = 1};
    return gr_gpu_run(gpu_of(self)->device, gpu_of(self)->kernels, &copy, error);
}

// A C of halves would round the sum after each piece of a long k. So the pieces add up in scratch
// memory, which is then cast.
static bool multiply_through_f32(gr_backend *self, const gr_instruction *matmul,
                                 const gr_gpu_epilogue *epilogue, gr_error *error) {
    gr_instruction wide = *matmul;
    gr_view *sums = &wide.out;
    *sums = (gr_view){.dtype = GR_F32, .shape = matmul->out.shape};
    int64_t count = 1;
    for (int axis = sums->shape.rank - 1; axis >= 0; axis--) {
        sums->strides[axis] = count;
        count *= sums->shape.sizes[axis];
    }
    sums->buffer = allocate(self, (size_t)count * sizeof(float), error);
    if (!sums->buffer)
        return false;
    bool done = (matmul->matmul.beta == 0 || convert(self, sums, &matmul->out, error)) &&
                gr_gpu_matmul(self, &wide, epilogue, error) &&
                convert(self, &matmul->out, sums, error);
    release(self, sums->buffer);
    return done;
}

bool gr_gpu_matmul(gr_backend *self, const gr_instruction *matmul, const gr_gpu_epilogue *epilogue,
                   gr_error *error) {
    gr_gpu_product product = gr_gpu_product_of(matmul);
    product.epilogue = epilogue;
    gr_precision precision =
        product.b_format == GR_WEIGHTS_PLAIN ? gr_input_precision(matmul) : GR_PRECISION_F32;
    const gr_kernel_extension *extension = gr_extension_for(self, precision);
    if (!extension && product.c_dtype != GR_F32 &&
        product.k > gr_gpu_longest_piece(gpu_of(self)->device, &product))
        return multiply_through_f32(self, matmul, epilogue, error);
    return extension ? extension->multiply(self, &product, precision, error)
                     : gr_gpu_multiply(gpu_of(self)->device, gpu_of(self)->kernels, product,
                                       GR_GPU_BEST_PATH, error);
}

static bool run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    gpu_backend *gpu = gpu_of(self);
    if (instruction->kind == GR_COMPOUND)
        return gr_gpu_run_compound(self, gpu->device, gpu->kernels, instruction->compound, error);
    if (gr_uses_f64(instruction))
        return gr_fail(error, GR_UNSUPPORTED, "%s has no f64", self->name);
    if (instruction->kind == GR_MATMUL)
        return gr_gpu_matmul(self, instruction, NULL, error);
    if (gpu->device->batched &&
        (instruction->kind == GR_GATHER || instruction->kind == GR_SCATTER_ADD))
        gpu->fault.buffer = (gr_gpu_buffer *)instruction->indexed.fault;
    return gr_gpu_run(gpu->device, gpu->kernels, instruction, error);
}

// The optimizer flushes after each step. If a batched device submitted here, reading the step's
// loss would be a second submission. Any other starts each launch as soon as it can.
static bool flush(gr_backend *self, gr_error *error) {
    (void)self, (void)error;
    return true;
}

static bool synchronize(gr_backend *self, gr_error *error) {
    return gr_gpu_synchronize(gpu_of(self)->device, error);
}

static void rehearse(gr_backend *self, bool on) {
    gpu_of(self)->device->rehearses = on;
}

static bool supports(gr_backend *self, const gr_compound *compound) {
    return gr_gpu_supports(gpu_of(self)->kernels, compound);
}

static void close_backend(gr_backend *self) {
    gr_gpu_device *device = gpu_of(self)->device;
    device->calls->close(device);
    gr_free(self);
}

static const gr_backend_ops ops = {.allocate = allocate,
                                   .release = release,
                                   .upload = upload,
                                   .download = download,
                                   .run = run,
                                   .flush = flush,
                                   .synchronize = synchronize,
                                   .close = close_backend,
                                   .rehearse = rehearse,
                                   .supports = supports};

gr_gpu_device *gr_gpu_device_of(gr_backend *backend) {
    return backend->ops == &ops ? gpu_of(backend)->device : NULL;
}

gr_backend *gr_gpu_open_backend(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                                gr_error *error) {
    gpu_backend *gpu = gr_alloc(1, sizeof *gpu);
    if (!gpu) {
        device->calls->close(device);
        gr_no_memory(error);
        return NULL;
    }
    *gpu = (gpu_backend){{.ops = &ops, .emulated = device->emulated}, device, kernels, {0}};
    memcpy(gpu->base.name, device->name, sizeof device->name);
    return &gpu->base;
}
