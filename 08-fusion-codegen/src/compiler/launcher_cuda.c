// Generated CUDA: NVRTC makes PTX of it, and chapter 05's device launches that.
#include "compiler/launcher.h"

#include "compiler/nvrtc_compiler.h"
#include "cuda/backend.h"
#include "cuda/cuda_recording.h"
#include "gemm/product.h"

#include <stdio.h>
#include <string.h>

_Static_assert((int)GR_EPILOGUE_WORDS == GR_CUDA_EPILOGUE_WORDS,
               "a product carries an epilogue's words");

// An epilogue is compiled into each GEMM kernel that the device chooses for it, when that happens.
typedef struct fused_gemm {
    const gr_kernel *epilogue;
    char name[48];
    const unsigned char *ptx;
    struct fused_gemm *next;
} fused_gemm;

typedef struct cuda_launcher {
    gr_launcher base;
    gr_nvrtc nvrtc;
    fused_gemm *gemms;
    const gr_kernel *epilogue; // of the product that is being launched
} cuda_launcher;

static unsigned char *build(cuda_launcher *self, const char *target, gr_error *error) {
    gr_launcher *base = &self->base;
    char identity[64];
    snprintf(identity, sizeof identity, "NVRTC %d for %s", self->nvrtc.version, target);
    self->nvrtc.target = target;
    if (!gr_page_ok(&base->source, error) ||
        !gr_build(&base->cache, identity, base->source.text, gr_run_nvrtc, &self->nvrtc, error))
        return NULL;
    return gr_launcher_keep(base, base->cache.file.text, base->cache.file.size + 1, error);
}

static void start_source(gr_page *source) {
    gr_page_clear(source);
    gr_put(source, "%s", gr_cuda_dialect.prelude);
}

static bool compile(gr_launcher *base, gr_kernel *kernels, gr_error *error) {
    cuda_launcher *self = (cuda_launcher *)base;
    if (!self->nvrtc.library &&
        !gr_open_nvrtc(&self->nvrtc, gr_cuda_device_of(base->device)->api->version, error))
        return false;
    start_source(&base->source);
    size_t bare = base->source.size;
    for (const gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new)
        if (!kernel->form->is_epilogue)
            gr_render(&base->source, &gr_cuda_dialect, kernel);
    if (base->source.size == bare)
        return gr_page_ok(&base->source, error);
    unsigned char *ptx = build(self, "75", error);
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new)
        kernel->code = ptx;
    return ptx != NULL;
}

static uint64_t address_of(const gr_buffer *buffer) {
    return ((const gr_cuda_buffer *)buffer)->address;
}

static bool launch(gr_launcher *base, const gr_fused_job *jobs, int count, gr_buffer *const *memory,
                   gr_error *error) {
    int64_t words[GR_MOST_WORDS] = {0};
    gr_cuda_grid grid = {
        {gr_bind_launch(jobs, count, memory, address_of, words)}, {GR_GPU_THREADS}, 0};
    gr_cuda_kernel kernel = {jobs->kernel->code, jobs->kernel->name};
    return gr_cuda_launch(gr_cuda_device_of(base->device), &kernel, grid, words, error);
}

static const unsigned char *gemm_with_epilogue(void *context, const gr_cuda_gemm_source *source,
                                               const char *name, gr_error *error) {
    cuda_launcher *self = context;
    for (const fused_gemm *gemm = self->gemms; gemm; gemm = gemm->next)
        if (gemm->epilogue == self->epilogue && strcmp(gemm->name, name) == 0)
            return gemm->ptx;

    gr_page *text = &self->base.source;
    start_source(text);
    gr_render(text, &gr_cuda_dialect, self->epilogue);
    gr_put(text, "\n#define FUSED %s\n#define WANTED \"%s\"\n", self->epilogue->name, name);
    gr_put(text, "#include \"prelude/cuda_epilogue.cuh\"\n#include \"%s\"\n", source->file);
    fused_gemm gemm = {self->epilogue, "", build(self, source->target, error), self->gemms};
    snprintf(gemm.name, sizeof gemm.name, "%s", name);
    fused_gemm *kept = gemm.ptx ? gr_launcher_keep(&self->base, &gemm, sizeof gemm, error) : NULL;
    return kept ? (self->gemms = kept)->ptx : NULL;
}

static bool multiply(gr_launcher *base, const gr_instruction *matmul, const gr_fused_job *job,
                     gr_buffer *const *memory, gr_error *error) {
    gr_cuda_device *device = gr_cuda_device_of(base->device);
    gr_cuda_epilogue epilogue = {.ptx_for = gemm_with_epilogue, .context = base};
    gr_bind_words(job, memory, address_of, epilogue.words);
    ((cuda_launcher *)base)->epilogue = job->kernel;
    device->epilogue = &epilogue;
    bool done = base->device->ops->run(base->device, matmul, error);
    device->epilogue = NULL;
    return done;
}

static void *record(gr_launcher *base, gr_work *work, void *context, gr_error *error) {
    return work(context, error)
               ? gr_cuda_record(gr_cuda_device_of(base->device), work, context, error)
               : NULL;
}

static bool replay(gr_launcher *base, void *recording, gr_error *error) {
    return gr_cuda_replay(gr_cuda_device_of(base->device), recording, error);
}

static void forget(gr_launcher *base, void *recording) {
    gr_cuda_forget(gr_cuda_device_of(base->device), recording);
}

const gr_launcher_ops *gr_cuda_launcher(gr_backend *device, size_t *size) {
    static const gr_launcher_ops ops = {GR_FUSE_ROWS, compile, launch, multiply,
                                        record,       replay,  forget, NULL};
    *size = sizeof(cuda_launcher);
    return gr_cuda_device_of(device) ? &ops : NULL;
}
