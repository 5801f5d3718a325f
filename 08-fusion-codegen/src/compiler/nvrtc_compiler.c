// Finds NVRTC, and has it turn CUDA into PTX.
#include "compiler/nvrtc_compiler.h"

#include "base/alloc.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each returns 0 for success.
typedef struct functions {
    int (*version)(int *major, int *minor);
    int (*create)(void **program, const char *source, const char *name, int headers,
                  const char *const *texts, const char *const *names);
    int (*compile)(void *program, int count, const char *const *options);
    int (*ptx_size)(void *program, size_t *size), (*ptx)(void *program, char *text);
    int (*log_size)(void *program, size_t *size), (*log)(void *program, char *text);
    int (*destroy)(void **program);
} functions;

static bool find_functions(void *library, functions *f) {
    static const char *const names[] = {
        "nvrtcVersion", "nvrtcCreateProgram",     "nvrtcCompileProgram", "nvrtcGetPTXSize",
        "nvrtcGetPTX",  "nvrtcGetProgramLogSize", "nvrtcGetProgramLog",  "nvrtcDestroyProgram"};
    void *symbols[sizeof names / sizeof *names];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!(symbols[i] = dlsym(library, names[i])))
            return false;
    _Static_assert(sizeof symbols == sizeof *f, "one name for each function");
    memcpy(f, (const void *)symbols, sizeof *f);
    return true;
}

// It loads a second library by name, and finds one that lies beside it only if that is open
// already.
static void open_builtins(const char *path, int major, int minor) {
    const char *slash = strrchr(path, '/');
    char beside[PATH_MAX];
    if (slash && snprintf(beside, sizeof beside, "%.*s/libnvrtc-builtins.so.%d.%d",
                          (int)(slash - path), path, major, minor) < (int)sizeof beside)
        dlopen(beside, RTLD_NOW | RTLD_LOCAL);
}

// Once open it stays so, because it is slow to load and does not expect to be unloaded.
static bool try_file(gr_nvrtc *nvrtc, const char *path, int driver_version) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    functions f;
    int major = 0, minor = 0;
    if (!library || !find_functions(library, &f) || f.version(&major, &minor) != 0 ||
        major * 1000 + minor * 10 > driver_version)
        return false;
    open_builtins(path, major, minor);
    *nvrtc = (gr_nvrtc){library, major * 1000 + minor * 10, "75"};
    return true;
}

bool gr_open_nvrtc(gr_nvrtc *nvrtc, int driver_version, gr_error *error) {
    const char *chosen = getenv("GRADUS_NVRTC");
    if (chosen && *chosen)
        return try_file(nvrtc, chosen, driver_version) ||
               gr_fail(error, GR_UNSUPPORTED,
                       "GRADUS_NVRTC is \"%s\", which is no NVRTC for this driver", chosen);
    const char *toolkits[] = {GR_CUDA_TOOLKIT, getenv("CUDA_HOME"), getenv("CUDA_PATH"),
                              getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    for (int major = 13; major >= 12; major--) {
        char path[PATH_MAX];
        for (size_t i = 0; i < 2 * sizeof toolkits / sizeof *toolkits; i++)
            if (toolkits[i / 2] && *toolkits[i / 2] &&
                snprintf(path, sizeof path, "%s/lib%s/libnvrtc.so.%d", toolkits[i / 2],
                         i % 2 ? "" : "64", major) < PATH_MAX &&
                try_file(nvrtc, path, driver_version))
                return true;
        snprintf(path, sizeof path, "libnvrtc.so.%d", major);
        if (try_file(nvrtc, path, driver_version))
            return true;
    }
    return gr_fail(error, GR_UNSUPPORTED,
                   "there is no NVRTC for this driver; it comes with the CUDA toolkit");
}

static char *fetch(void *program, int (*get_size)(void *, size_t *), int (*get)(void *, char *)) {
    size_t size = 0;
    char *text = get_size(program, &size) == 0 ? gr_alloc(size + 1, 1) : NULL;
    if (text)
        get(program, text);
    return text;
}

bool gr_run_nvrtc(const void *compiler, const char *source, const char *folder, gr_page *code,
                  gr_error *error) {
    (void)folder;
    const gr_nvrtc *nvrtc = compiler;
    // It has no C library, so it is given the little that the kernels use.
    const char *header = "stdint.h";
    const char *types =
        "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef int int32_t;"
        "typedef unsigned uint32_t; typedef long int64_t; typedef unsigned long uint64_t;";
    functions f;
    void *program = NULL;
    if (!find_functions(nvrtc->library, &f) ||
        f.create(&program, source, "fused.cu", 1, &types, &header) != 0)
        return gr_no_memory(error);

    // Without --no-cache, which came with 12.9, it opens the machine's driver by itself.
    char target[32];
    snprintf(target, sizeof target, "-arch=compute_%s", nvrtc->target);
    const char *options[] = {target, "-std=c++17", "-default-device", "-w", "--no-cache"};
    bool compiled = f.compile(program, nvrtc->version >= 12090 ? 5 : 4, options) == 0;
    char *text = compiled ? fetch(program, f.ptx_size, f.ptx) : fetch(program, f.log_size, f.log);
    f.destroy(&program);
    if (!text)
        return gr_no_memory(error);
    if (compiled)
        gr_put_bytes(code, text, strlen(text));
    else
        gr_fail(error, GR_UNSUPPORTED, "NVRTC failed: %.*s", (int)strcspn(text, "\n"), text);
    gr_free(text);
    return compiled && gr_page_ok(code, error);
}
