// Finds NVRTC, and has it turn CUDA into PTX.
#include "jit/nvrtc_compiler.h"

#include "base/alloc.h"
#include "base/shared_library.h"

#include <cuda.h>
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
    return gr_library_bind(library, "nvrtcVersion", (void *)&f->version) &&
           gr_library_bind(library, "nvrtcCreateProgram", (void *)&f->create) &&
           gr_library_bind(library, "nvrtcCompileProgram", (void *)&f->compile) &&
           gr_library_bind(library, "nvrtcGetPTXSize", (void *)&f->ptx_size) &&
           gr_library_bind(library, "nvrtcGetPTX", (void *)&f->ptx) &&
           gr_library_bind(library, "nvrtcGetProgramLogSize", (void *)&f->log_size) &&
           gr_library_bind(library, "nvrtcGetProgramLog", (void *)&f->log) &&
           gr_library_bind(library, "nvrtcDestroyProgram", (void *)&f->destroy);
}

// It loads a second library by name, and finds one that lies beside it only if that is open
// already.
static void open_builtins(const char *path, int major, int minor) {
    const char *slash = strrchr(path, '/');
    char beside[PATH_MAX];
    if (slash && snprintf(beside, sizeof beside, "%.*s/libnvrtc-builtins.so.%d.%d",
                          (int)(slash - path), path, major, minor) < (int)sizeof beside)
        gr_library_open(beside);
}

typedef struct search {
    int driver_version;
    gr_nvrtc *found;
} search;

// Once open it stays so, because it is slow to load and does not expect to be unloaded.
static bool try_file(const char *path, void *context) {
    const search *wanted = context;
    void *library = gr_library_open(path);
    functions f;
    int major = 0, minor = 0;
    if (!library || !find_functions(library, &f) || f.version(&major, &minor) != 0 ||
        major * 1000 + minor * 10 > wanted->driver_version)
        return false;
    open_builtins(path, major, minor);
    *wanted->found = (gr_nvrtc){library, major * 1000 + minor * 10, "75"};
    return true;
}

bool gr_open_nvrtc(gr_nvrtc *nvrtc, int driver_version, gr_error *error) {
    search wanted = {driver_version, nvrtc};
    const char *chosen = getenv("GRADUS_NVRTC");
    if (chosen && *chosen)
        return try_file(chosen, &wanted) ||
               gr_fail(error, GR_UNSUPPORTED,
                       "GRADUS_NVRTC is \"%s\", which is no NVRTC for this driver", chosen);
    const char *names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (gr_search_cuda_toolkits(GR_CUDA_TOOLKIT, names[i], try_file, &wanted) ||
            try_file(names[i], &wanted))
            return true;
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

bool gr_run_nvrtc(const void *compiler, const char *source, const char *folder,
                  gr_string_buffer *code, gr_error *error) {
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
        gr_string_append(code, text, strlen(text));
    else
        gr_fail(error, GR_UNSUPPORTED, "NVRTC failed: %.*s", (int)strcspn(text, "\n"), text);
    gr_free(text);
    return compiled && gr_string_ok(code, error);
}
