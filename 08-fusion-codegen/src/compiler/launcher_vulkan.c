// Generated GLSL: glslc, which is shaderc's program, makes SPIR-V of it, and chapter 06's device
// dispatches that.
#include "compiler/launcher.h"

#include "backend/vulkan_backend.h"
#include "compiler/command.h"
#include "vulkan/vulkan_recording.h"
#include "vulkan_gemm/product.h"

#include <string.h>

_Static_assert((int)GR_EPILOGUE_WORDS == GR_VULKAN_EPILOGUE_WORDS,
               "a product carries an epilogue's words");

// A kernel by itself, or an epilogue within one of the GEMM shaders.
typedef struct vulkan_code {
    gr_vulkan_shader shader;
    size_t bytes;
    const gr_vulkan_shader *gemm;
    bool far;
    struct vulkan_code *next; // of the same epilogue
} vulkan_code;

typedef struct vulkan_launcher {
    gr_launcher base;
    gr_command compiler;
    gr_kernel *epilogue; // of the product that is being dispatched
} vulkan_launcher;

static vulkan_code *build(vulkan_launcher *self, const char *name, gr_error *error) {
    gr_launcher *base = &self->base;
    if (!gr_page_ok(&base->source, error) ||
        !gr_build(&base->cache, self->compiler.identity, base->source.text, gr_run_command,
                  &self->compiler, error))
        return NULL;
    const gr_page *file = &base->cache.file;
    const unsigned char *spirv = gr_launcher_keep(base, file->text, file->size, error);
    vulkan_code *code = spirv ? gr_launcher_keep(base, NULL, sizeof *code, error) : NULL;
    if (code)
        *code = (vulkan_code){.shader = {name, {spirv, spirv}, {&code->bytes, &code->bytes}},
                              .bytes = file->size};
    return code;
}

// The glslc of the build comes first, since it is known to take this build's GEMM shaders.
// Optimizing is left to the driver: glslc would fold a stored constant to 16 bits, which needs
// another feature.
static bool find_compiler(gr_command *compiler, gr_error *error) {
    *compiler = (gr_command){.options = {"--target-env=vulkan1.3", "-fshader-stage=compute", "-"}};
    return gr_find_command(compiler, "GRADUS_GLSLC", (const char *[]){GR_GLSLC, "glslc", NULL},
                           error);
}

static bool compile(gr_launcher *base, gr_kernel *kernels, gr_error *error) {
    vulkan_launcher *self = (vulkan_launcher *)base;
    if (!*self->compiler.identity && !find_compiler(&self->compiler, error))
        return false;
    for (gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        if (kernel->form->is_epilogue)
            continue;
        gr_page_clear(&base->source);
        gr_put(&base->source, "#version 460\n%s", gr_glsl_dialect.prelude);
        gr_render(&base->source, &gr_glsl_dialect, kernel);
        gr_put(&base->source, GR_GLSL_MAIN, kernel->name);
        kernel->code = build(self, kernel->name, error);
        if (!kernel->code)
            return false;
    }
    return true;
}

static uint64_t address_of(const gr_buffer *buffer) {
    return gr_vulkan_buffer_address((const gr_vulkan_buffer *)buffer);
}

// The device places its barriers by these.
static int list_arrays(const gr_fused_job *job, gr_buffer *const *memory, gr_vulkan_array *arrays) {
    const gr_form *form = job->kernel->form;
    for (int i = 0; i < form->port_count; i++)
        arrays[i] = (gr_vulkan_array){(gr_vulkan_buffer *)memory[job->arrays[i]],
                                      (size_t)job->words[form->ports[i].word],
                                      (size_t)job->spans[i], form->ports[i].use != GR_READ};
    return form->port_count;
}

static bool launch(gr_launcher *base, const gr_fused_job *jobs, int count, gr_buffer *const *memory,
                   gr_error *error) {
    int64_t words[GR_MOST_WORDS] = {0};
    gr_vulkan_array arrays[GR_MOST_WORDS];
    gr_vulkan_work work = {.shader = &((const vulkan_code *)jobs->kernel->code)->shader,
                           .groups = gr_bind_launch(jobs, count, memory, address_of, words),
                           .addressed = arrays,
                           .arguments = words,
                           .argument_bytes = sizeof words};
    for (int i = 0; i < count; i++)
        work.addressed_count += list_arrays(&jobs[i], memory, arrays + work.addressed_count);
    return gr_vulkan_dispatch(gr_vulkan_device_of(base->device), &work, error);
}

static const gr_vulkan_shader *gemm_with_epilogue(void *context, const gr_vulkan_shader *gemm,
                                                  bool far, gr_error *error) {
    vulkan_launcher *self = context;
    gr_kernel *epilogue = self->epilogue;
    for (const vulkan_code *code = epilogue->code; code; code = code->next)
        if (code->gemm == gemm && code->far == far)
            return &code->shader;

    gr_page *text = &self->base.source;
    gr_page_clear(text);
    gr_put(text, "#version 460\n%s#define FUSED %s\n%s", far ? "#define FAR\n" : "", epilogue->name,
           gr_glsl_dialect.prelude);
    gr_render(text, &gr_glsl_dialect, epilogue);
    int folder = (int)strcspn(gemm->name, "_"); // gemm_skinny is gemm/skinny.comp
    gr_put(text, "#include \"%.*s/%s.comp\"\n", folder, gemm->name, gemm->name + folder + 1);
    vulkan_code *code = build(self, gemm->name, error);
    if (!code)
        return NULL;
    code->gemm = gemm, code->far = far, code->next = epilogue->code;
    epilogue->code = code;
    return &code->shader;
}

static bool multiply(gr_launcher *base, const gr_instruction *matmul, const gr_fused_job *job,
                     gr_buffer *const *memory, gr_error *error) {
    gr_vulkan_device *device = gr_vulkan_device_of(base->device);
    gr_vulkan_array arrays[GR_MOST_PORTS];
    gr_vulkan_epilogue epilogue = {.shader_for = gemm_with_epilogue,
                                   .context = base,
                                   .arrays = arrays,
                                   .array_count = list_arrays(job, memory, arrays)};
    gr_bind_words(job, memory, address_of, epilogue.words);
    ((vulkan_launcher *)base)->epilogue = job->kernel;
    device->epilogue = &epilogue;
    bool done = base->device->ops->run(base->device, matmul, error);
    device->epilogue = NULL;
    return done;
}

static void *record(gr_launcher *base, gr_work *work, void *context, gr_error *error) {
    gr_vulkan_device *device = gr_vulkan_device_of(base->device);
    int64_t before = device->counts.dispatches;
    return work(context, error)
               ? gr_vulkan_record_for_replay(device, device->counts.dispatches - before, work,
                                             context, error)
               : NULL;
}

static bool replay(gr_launcher *base, void *recording, gr_error *error) {
    return gr_vulkan_replay(gr_vulkan_device_of(base->device), recording, error);
}

static void forget(gr_launcher *base, void *recording) {
    gr_vulkan_forget(gr_vulkan_device_of(base->device), recording);
}

const gr_launcher_ops *gr_vulkan_launcher(gr_backend *device, size_t *size) {
    static const gr_launcher_ops ops = {GR_FUSE_ROWS, compile, launch, multiply,
                                        record,       replay,  forget, NULL};
    *size = sizeof(vulkan_launcher);
    return gr_vulkan_device_of(device) ? &ops : NULL;
}
