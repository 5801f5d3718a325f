// One launcher serves every GPU. All that an API adds to it is a dialect, and this compile step.
#pragma once

#include "gpu/device.h"
#include "jit/launcher.h"

typedef struct gr_gpu_compiler {
    const gr_gpu_calls *calls; // of the devices that it serves
    const gr_dialect *dialect;
    size_t size;     // of the launcher's struct, which starts with a gr_launcher
    const char *top; // what comes before the prelude
    // Writes the one entry point of a source, which calls the kernel. NULL if kernels are entry
    // points themselves, so that many can be compiled together.
    void (*write_main)(gr_string_buffer *text, const gr_kernel *kernel);

    bool (*find)(gr_launcher *self, gr_error *error); // the compiler, unless it has been found
    // Writes the source of a GEMM kernel with an epilogue in it.
    void (*write_gemm)(gr_string_buffer *text, const gr_gpu_kernel *gemm, bool far,
                       const gr_kernel *epilogue);
    // Compiles the launcher's source into its cache's file. The target is a GEMM kernel's, or NULL.
    bool (*build)(gr_launcher *self, const char *target, gr_error *error);
} gr_gpu_compiler;

extern const gr_gpu_compiler gr_cuda_compiler, gr_vulkan_compiler;
