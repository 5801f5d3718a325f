// Finds the four files of an MNIST-like set, under the names that people really have.
#pragma once

#include "base/error.h"

#include <limits.h>

typedef struct gr_idx_paths {
    char images[PATH_MAX], labels[PATH_MAX];
} gr_idx_paths;

// The model is train-images-idx3-ubyte.gz. These may differ: the case; "-", "_" or "." between
// words; "test" for "t10k"; a prefix, as in EMNIST; a browser's " (1)"; the ending. A file may lie
// in a folder of its own name, as unpacking tools leave it, and all four in raw/, as torchvision
// does. A plain file is preferred to its gzipped twin. Several sets in one folder are an error.
bool gr_idx_find(const char *folder, gr_idx_paths *train, gr_idx_paths *test, gr_error *error);

// Whether `path` is one of those four. The folder may hold other things too.
bool gr_is_idx_file_of(const char *folder, const char *path);
