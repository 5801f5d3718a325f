// Generated CUDA: NVRTC makes PTX of it.
#include "backend/cuda_backend.h"
#include "jit/launcher_gpu.h"
#include "jit/nvrtc_compiler.h"

#include <stdio.h>

typedef struct cuda_launcher {
    gr_launcher base;
    gr_nvrtc nvrtc;
} cuda_launcher;

static bool find(gr_launcher *self, gr_error *error) {
    gr_nvrtc *nvrtc = &((cuda_launcher *)self)->nvrtc;
    return nvrtc->library ||
           gr_open_nvrtc(nvrtc, gr_cuda_device_of(self->device)->api->version, error);
}

static void write_gemm(gr_string_buffer *text, const gr_gpu_kernel *gemm, bool far,
                       const gr_kernel *epilogue) {
    (void)far;
    gr_string_printf(text, "#define FUSED %s\n%s", epilogue->name, gr_cuda_dialect.prelude);
    gr_render(text, &gr_cuda_dialect, epilogue);
    gr_string_printf(text, "\n#define WANTED \"%s\"\n", gemm->name);
    gr_string_printf(text, "#include \"prelude/cuda_epilogue.cuh\"\n#include \"%s\"\n",
                     gemm->source);
}

static bool build(gr_launcher *self, const char *target, gr_error *error) {
    gr_nvrtc *nvrtc = &((cuda_launcher *)self)->nvrtc;
    const char *own = gr_cuda_device_of(self->device)->architecture >= 80 ? "80" : "75";
    nvrtc->target = target ? target : own; // from 80 on, one instruction rounds to bf16
    char identity[64];
    snprintf(identity, sizeof identity, "NVRTC %d for %s", nvrtc->version, nvrtc->target);
    return gr_build(&self->cache, identity, self->source.text, gr_run_nvrtc, nvrtc, error);
}

const gr_gpu_compiler gr_cuda_compiler = {.calls = &gr_cuda_calls,
                                          .dialect = &gr_cuda_dialect,
                                          .size = sizeof(cuda_launcher),
                                          .top = "",
                                          .find = find,
                                          .write_gemm = write_gemm,
                                          .build = build};
