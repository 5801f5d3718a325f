// Finds the driver's library, and fills the table of its functions.
#include "device/driver.h"

#include "base/shared_library.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define QUOTE(name) #name
#define ENTRY(name) {QUOTE(name), offsetof(gr_cuda_api, name)},

static const struct {
    const char *name;
    size_t offset;
} functions[] = {GR_CUDA_FUNCTIONS(ENTRY)};

static void *open_nvidia(gr_error *error) {
    void *library = gr_library_open("libcuda.so.1");
    if (!library)
        gr_fail(error, GR_DEVICE, "no NVIDIA driver was found (%s); gpusim:0 needs none",
                gr_library_failure());
    return library;
}

// No absolute path is built in, so a build or an install may be moved to another folder or machine.
static void *open_gpusim(gr_error *error) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (!gr_own_folder(folder)) {
        gr_fail(error, GR_DEVICE, "cannot find the folder of this program, where gpusim is");
        return NULL;
    }
    static const char *const places[] = {".", "../lib", GR_INSTALLED_LIBRARIES};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        bool fits = snprintf(path, sizeof path, "%s/%s/libgpusim.so", folder, places[i]) < PATH_MAX;
        void *library = fits ? gr_library_open(path) : NULL;
        if (library)
            return library;
    }
    void *library = gr_library_open("libgpusim.so"); // for someone else's program
    if (!library)
        gr_fail(error, GR_DEVICE, "gpusim was not found (%s); build the target `gpusim`",
                gr_library_failure());
    return library;
}

gr_cuda_function *gr_cuda_symbol(const gr_cuda_api *api, const char *name) {
    if (api->find_symbol)
        return api->find_symbol(name);
    gr_cuda_function *function;
    gr_library_bind(api->library, name, (void *)&function);
    return function;
}

// A driver compiles the PTX of its own toolkit and of older ones. Asking now, not at the first
// launch, lets `auto` pass on to a device that works.
static bool check_version(gr_cuda_api *api, gr_error *error) {
    CUresult (*get_version)(int *) = (CUresult(*)(int *))gr_cuda_symbol(api, "cuDriverGetVersion");
    if (!get_version || get_version(&api->version) != CUDA_SUCCESS)
        return gr_fail(error, GR_DEVICE, "the CUDA library that was found is not a working driver");
    if (api->version >= CUDA_VERSION)
        return true;
    int major = api->version / 1000, minor = api->version % 1000 / 10;
    return gr_fail(error, GR_DEVICE,
                   "the driver is too old for this build's PTX: it supports CUDA %d.%d, and the "
                   "PTX needs CUDA %d.%d%s; update the driver, or build with nvcc %d.%d",
                   major, minor, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10,
                   CUDA_VERSION == 13000 ? " (driver 580 or later)" : "", major, minor);
}

static bool find_functions(gr_cuda_api *api, gr_error *error) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (!gr_library_bind(api->library, functions[i].name, (char *)api + functions[i].offset)) {
            gr_fail(error, GR_DEVICE, "the driver lacks %s", functions[i].name);
            return false;
        }
    }
    return true;
}

static bool find_devices(gr_cuda_api *api, gr_error *error) {
    CUresult started = api->cuInit(0);
    if (started != CUDA_ERROR_NO_DEVICE &&
        !(gr_cuda_check(api, started, "cuInit", error) &&
          GR_CUDA_CALL(api, error, cuDeviceGetCount, &api->device_count)))
        return false;
    return api->device_count > 0 || gr_fail(error, GR_DEVICE, "the driver finds no device");
}

bool gr_cuda_load(const char *family, gr_cuda_api *api, gr_error *error) {
    *api = (gr_cuda_api){0};
    api->library = strcmp(family, "gpusim") == 0 ? open_gpusim(error) : open_nvidia(error);
    if (!api->library)
        return false;
    api->emulated = gr_cuda_symbol(api, "gpusimGetCounters") != NULL;
    return check_version(api, error) && find_functions(api, error) && find_devices(api, error);
}

int gr_cuda_count_devices(const char *family, gr_error *reason) {
    gr_cuda_api api;
    return gr_cuda_load(family, &api, reason) ? api.device_count : 0;
}

bool gr_cuda_check(const gr_cuda_api *api, CUresult result, const char *what, gr_error *error) {
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL, *words = NULL;
    api->cuGetErrorName(result, &name);
    api->cuGetErrorString(result, &words);
    return gr_fail(error, result == CUDA_ERROR_OUT_OF_MEMORY ? GR_NO_MEMORY : GR_DEVICE,
                   "%s failed: %s (%s, %d)", what, words ? words : "unknown error",
                   name ? name : "no name", (int)result);
}
