// Finding and opening shared libraries, and their functions.
#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *gr_library_open(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

bool gr_library_bind(void *library, const char *name, void *pointer) {
    void *address = dlsym(library, name);
    memcpy(pointer, (const void *)&address, sizeof address); // ISO C has no cast to a function
    return address != NULL;
}

const char *gr_library_failure(void) {
    return dlerror();
}

void gr_library_close(void *library) {
    if (library)
        dlclose(library);
}

bool gr_own_folder(char folder[PATH_MAX]) {
    static const char landmark = 0;
    Dl_info ignored;
    struct link_map *object;
    if (!dladdr1(&landmark, &ignored, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

bool gr_search_cuda_toolkits(const char *preferred, const char *name,
                             bool (*accept)(const char *path, void *context), void *context) {
    const char *toolkits[] = {preferred, getenv("CUDA_HOME"), getenv("CUDA_PATH"),
                              getenv("CONDA_PREFIX"), "/usr/local/cuda"};
    const char *folders[] = {"lib64", "lib"};
    char path[PATH_MAX];
    for (size_t i = 0; i < sizeof toolkits / sizeof *toolkits; i++)
        for (size_t j = 0; toolkits[i] && *toolkits[i] && j < sizeof folders / sizeof *folders; j++)
            if (snprintf(path, sizeof path, "%s/%s/%s", toolkits[i], folders[j], name) < PATH_MAX &&
                accept(path, context))
                return true;
    return false;
}
