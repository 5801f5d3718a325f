// Generated GLSL: glslc, which is shaderc's program, makes SPIR-V of it.
#include "device/vulkan_device.h"
#include "jit/command.h"
#include "jit/launcher_gpu.h"

#include <string.h>

// glslc first builds the built-ins of every stage that the version has, which from 450 on takes
// twice as long as all the rest. So only a GEMM gets a later one. Before 450, min, max and abs take
// no int64_t.
#define VERSION "#version 440\n"
#define GEMM_VERSION "#version 460\n"

typedef struct vulkan_launcher {
    gr_launcher base;
    gr_command glslc;
} vulkan_launcher;

// The glslc of the build comes first, since it is known to take this build's GEMM shaders.
// Optimizing is left to the driver: glslc would fold a stored constant to 16 bits, which needs
// another feature.
static bool find(gr_launcher *self, gr_error *error) {
    gr_command *glslc = &((vulkan_launcher *)self)->glslc;
    if (*glslc->identity)
        return true;
    *glslc = (gr_command){.options = {"--target-env=vulkan1.3", "-fshader-stage=compute", "-"}};
    return gr_find_command(glslc, "GRADUS_GLSLC", (const char *[]){GR_GLSLC, "glslc", NULL}, error);
}

static void write_main(gr_string_buffer *text, const gr_kernel *kernel) {
    gr_string_printf(text, GR_GLSL_MAIN, kernel->name);
}

static void write_gemm(gr_string_buffer *text, const gr_gpu_kernel *gemm, bool far,
                       const gr_kernel *epilogue) {
    gr_string_printf(text, GEMM_VERSION "%s#define FUSED %s\n%s", far ? "#define FAR\n" : "",
                     epilogue->name, gr_glsl_dialect.prelude);
    gr_render(text, &gr_glsl_dialect, epilogue);
    int folder = (int)strcspn(gemm->name, "_"); // gemm_skinny is gemm/skinny.comp
    gr_string_printf(text, "#include \"%.*s/%s.comp\"\n", folder, gemm->name,
                     gemm->name + folder + 1);
}

static bool build(gr_launcher *self, const char *target, gr_error *error) {
    (void)target;
    gr_command *glslc = &((vulkan_launcher *)self)->glslc;
    return gr_build(&self->cache, glslc->identity, self->source.text, gr_run_command, glslc, error);
}

const gr_gpu_compiler gr_vulkan_compiler = {.calls = &gr_vulkan_calls,
                                            .dialect = &gr_glsl_dialect,
                                            .size = sizeof(vulkan_launcher),
                                            .top = VERSION,
                                            .write_main = write_main,
                                            .find = find,
                                            .write_gemm = write_gemm,
                                            .build = build};
