// Generated kernels on any GPU: the API's compiler makes code of them, and its device runs that.
#include "jit/launcher_gpu.h"

#include "gpu/gpu_backend.h"

#include <stdio.h>

_Static_assert((int)GR_EPILOGUE_WORDS == GR_GPU_EPILOGUE_WORDS, "a product carries them all");

static const gr_gpu_compiler *const compilers[] = {
#ifdef GR_WITH_CUDA
    &gr_cuda_compiler,
#endif
#ifdef GR_WITH_VULKAN
    &gr_vulkan_compiler,
#endif
    NULL};

static const gr_gpu_compiler *compiler_for(gr_backend *backend) {
    const gr_gpu_device *device = gr_gpu_device_of(backend);
    for (const gr_gpu_compiler *const *compiler = compilers; device && *compiler; compiler++)
        if ((*compiler)->calls == device->api)
            return *compiler;
    return NULL;
}

static gr_binary *build(gr_launcher *self, gr_kernel *kernel, const char *gemm, const char *target,
                        gr_error *error) {
    if (gr_gpu_device_of(self->device)->counter) // which needs no code
        return gr_add_binary(kernel, gemm, "", 0, error);
    if (!gr_string_ok(&self->source, error) ||
        !compiler_for(self->device)->build(self, target, error))
        return NULL;
    return gr_add_binary(kernel, gemm, self->cache.file.text, self->cache.file.size, error);
}

// Compiles the kernels from `first` up to `end` as one source, but for the epilogues among them.
static bool compile_together(gr_launcher *self, gr_kernel *first, const gr_kernel *end,
                             gr_error *error) {
    const gr_gpu_compiler *compiler = compiler_for(self->device);
    gr_string_clear(&self->source);
    gr_string_printf(&self->source, "%s%s", compiler->top, compiler->dialect->prelude);
    for (gr_kernel *kernel = first; kernel != end; kernel = kernel->next_new)
        if (!kernel->ir->is_epilogue)
            gr_render(&self->source, compiler->dialect, kernel);
    if (compiler->write_main)
        compiler->write_main(&self->source, first);
    if (!build(self, first, "", NULL, error))
        return false;
    for (gr_kernel *kernel = first->next_new; kernel != end; kernel = kernel->next_new)
        if (!kernel->ir->is_epilogue)
            gr_share_binary(kernel, first->binary);
    return true;
}

static bool compile(gr_launcher *self, gr_kernel *kernels, gr_error *error) {
    const gr_gpu_compiler *compiler = compiler_for(self->device);
    if (!gr_gpu_device_of(self->device)->counter && !compiler->find(self, error))
        return false;
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        if (kernel->ir->is_epilogue)
            continue;
        if (!compiler->write_main)
            return compile_together(self, kernel, NULL, error);
        if (!compile_together(self, kernel, kernel->next_new, error))
            return false;
    }
    return true;
}

static void unload(gr_launcher *self, const gr_binary *binary) {
    gr_gpu_device *device = gr_gpu_device_of(self->device);
    device->calls->unload(device, binary->bytes);
}

static gr_gpu_kernel kernel_of(const gr_binary *binary, const char *name) {
    return (gr_gpu_kernel){.name = name,
                           .code = {binary->bytes, binary->bytes},
                           .bytes = {&binary->size, &binary->size}};
}

static uint64_t address_of(const gr_buffer *buffer) {
    return ((const gr_gpu_buffer *)buffer)->address;
}

// Returns the blocks of all the launches.
static int64_t bind_launches(const gr_launch_arguments *launches, int count,
                             gr_buffer *const *memory, int64_t words[GR_BATCH_WORDS]) {
    int64_t blocks = 0;
    for (int i = 0; i < count; words += launches[i++].kernel->word_count) {
        gr_bind_words(&launches[i], memory, address_of, words);
        blocks += words[GR_BLOCKS_WORD];
    }
    return blocks;
}

// A device that needs barriers places them by these.
static int list_arrays(const gr_launch_arguments *arguments, gr_buffer *const *memory,
                       gr_gpu_span *arrays) {
    const gr_kernel_ir *ir = arguments->kernel->ir;
    for (int i = 0; i < ir->operand_count; i++)
        arrays[i] = (gr_gpu_span){(gr_gpu_buffer *)memory[arguments->arrays[i]],
                                  (size_t)arguments->words[ir->operands[i].word],
                                  (size_t)arguments->spans[i], ir->operands[i].use != GR_READ};
    return ir->operand_count;
}

// Of the dearest group, by the bound words. Each pass over an element may touch every operand
// and compute every value.
static int64_t group_cost(const gr_launch_arguments *launches, int count, const int64_t *words) {
    enum { OPERAND_COST = sizeof(float) * GR_GPU_BYTE_COST, VALUE_COST = 16 };
    int64_t dearest = 1;
    for (int i = 0; i < count; words += launches[i++].kernel->word_count) {
        const gr_launch_arguments *arguments = &launches[i];
        const gr_kernel_ir *ir = arguments->kernel->ir;
        int64_t elements =
            gr_divide_up(words[GR_ROWS_WORD] * words[GR_COLUMNS_WORD], words[GR_BLOCKS_WORD]);
        int64_t cost = elements * (ir->phases + 1) *
                       (ir->operand_count * OPERAND_COST + ir->value_count * VALUE_COST);
        dearest = cost > dearest ? cost : dearest;
    }
    return dearest;
}

// Of launches, or of an epilogue.
static gr_gpu_effort effort_of(const gr_launch_arguments *launches, int count) {
    gr_gpu_effort effort = {0};
    for (const gr_launch_arguments *launch = launches; launch < launches + count; launch++) {
        const gr_kernel_ir *ir = launch->kernel->ir;
        double rows = (double)launch->words[GR_ROWS_WORD];
        const double times[] = {[GR_ONCE] = 1,
                                [GR_PER_ROW] = rows,
                                [GR_PER_ELEMENT] = rows * (double)launch->words[GR_COLUMNS_WORD]};
        for (const gr_value *value = ir->values; value < ir->values + ir->value_count; value++)
            if (value->kind == GR_APPLY || value->kind == GR_ROW_REDUCTION)
                effort.operations += times[value->kind == GR_APPLY ? value->level : GR_PER_ELEMENT];
        for (int i = 0; i < ir->operand_count; i++)
            effort.operations += ir->operands[i].use == GR_ADD_COLUMNS ? times[GR_PER_ELEMENT] : 0;
        effort.bytes += (double)launch->traffic;
    }
    return effort;
}

static bool launch(gr_launcher *self, const gr_launch_arguments *launches, int count,
                   gr_buffer *const *memory, gr_error *error) {
    int64_t words[GR_BATCH_WORDS] = {0};
    gr_gpu_span arrays[GR_BATCH_WORDS];
    gr_gpu_kernel kernel = kernel_of(launches->kernel->binary, launches->kernel->name);
    gr_gpu_work work = {.kernel = &kernel,
                        .grid = {{bind_launches(launches, count, memory, words)},
                                 {launches->kernel->ir->threads},
                                 0},
                        .addressed = arrays,
                        .arguments = words,
                        .argument_bytes = sizeof words,
                        .effort = effort_of(launches, count)};
    work.group_cost = group_cost(launches, count, words);
    for (int i = 0; i < count; i++)
        work.addressed_count += list_arrays(&launches[i], memory, arrays + work.addressed_count);
    return gr_gpu_dispatch(gr_gpu_device_of(self->device), &work, error);
}

typedef struct fused_gemm {
    gr_launcher *launcher;
    gr_kernel *epilogue;
    gr_gpu_kernel kernel; // with that in it
} fused_gemm;

// An epilogue is compiled into each GEMM kernel that the device chooses for it, when that happens.
static const gr_gpu_kernel *gemm_with_epilogue(void *context, const gr_gpu_kernel *gemm, bool far,
                                               gr_error *error) {
    fused_gemm *fused = context;
    gr_launcher *self = fused->launcher;
    char variant[sizeof fused->epilogue->binary->gemm];
    snprintf(variant, sizeof variant, "%s%s", gemm->name, far ? " far" : "");
    const gr_binary *binary = gr_find_binary(fused->epilogue, variant);
    if (!binary) {
        gr_string_clear(&self->source);
        compiler_for(self->device)->write_gemm(&self->source, gemm, far, fused->epilogue);
        binary = build(self, fused->epilogue, variant, gemm->target, error);
    }
    if (!binary)
        return NULL;
    fused->kernel = kernel_of(binary, gemm->name);
    return &fused->kernel;
}

static bool multiply(gr_launcher *self, const gr_instruction *matmul,
                     const gr_launch_arguments *arguments, gr_buffer *const *memory,
                     gr_error *error) {
    gr_gpu_span arrays[GR_MOST_OPERANDS];
    fused_gemm fused = {.launcher = self, .epilogue = arguments->kernel};
    gr_gpu_epilogue epilogue = {.kernel_for = gemm_with_epilogue,
                                .context = &fused,
                                .arrays = arrays,
                                .array_count = list_arrays(arguments, memory, arrays),
                                .effort = effort_of(arguments, 1)};
    gr_bind_words(arguments, memory, address_of, epilogue.words);
    return gr_gpu_matmul(self->device, matmul, &epilogue, error);
}

static void *record(gr_launcher *self, gr_work *work, void *context, gr_error *error) {
    gr_gpu_device *device = gr_gpu_device_of(self->device);
    int64_t before = device->counts.dispatches;
    return work(context, error)
               ? gr_gpu_record(device, device->counts.dispatches - before, work, context, error)
               : NULL;
}

static bool replay(gr_launcher *self, void *recording, gr_error *error) {
    return gr_gpu_replay(gr_gpu_device_of(self->device), recording, error);
}

static void forget(gr_launcher *self, void *recording) {
    gr_gpu_forget(gr_gpu_device_of(self->device), recording);
}

const gr_launcher_ops *gr_gpu_launcher(gr_backend *device, size_t *size,
                                       const gr_dialect **dialect) {
    static const gr_launcher_ops ops = {
        // No GPU has been timed: these are the usual orders of magnitude.
        .overheads = {.per_launch = 8e3, .per_byte = 1.0 / 200},
        .compile = compile,
        .unload = unload,
        .launch = launch,
        .multiply = multiply,
        .reduce = gr_reduce_as_teams,
        .record = record,
        .replay = replay,
        .forget = forget};
    const gr_gpu_compiler *compiler = compiler_for(device);
    if (compiler)
        *size = compiler->size, *dialect = compiler->dialect;
    return compiler ? &ops : NULL;
}
