// Shared libraries that are opened at run time, so that one binary starts on a machine without
// them.
#pragma once

#include <limits.h>
#include <stdbool.h>

// `path` is a file, or a bare name for the system's loader to look for. NULL if it cannot be
// opened.
void *gr_library_open(const char *path);

// Stores the address of the function `name` in the function pointer at `pointer`, whatever its
// type. If there is no such function, it stores NULL and returns false.
bool gr_library_bind(void *library, const char *name, void *pointer);

// Why this thread's last open or bind failed, in the system's words. Ask once, and at once.
const char *gr_library_failure(void);

// Only for generated code: a driver has threads of its own, so it stays open. Harmless on NULL.
void gr_library_close(void *library);

// The folder of the file that holds this code: libgradus.so, or the program itself.
bool gr_own_folder(char folder[PATH_MAX]);

// Calls `accept` with each path where a CUDA toolkit may keep the library `name`, until it returns
// true. The toolkits are `preferred`, which may be NULL, $CUDA_HOME, $CUDA_PATH, $CONDA_PREFIX and
// /usr/local/cuda.
bool gr_search_cuda_toolkits(const char *preferred, const char *name,
                             bool (*accept)(const char *path, void *context), void *context);
