// Taking a tensor from a file in the bytes that it has there.
#pragma once

#include "io/directory.h"

// gr_file_map, for an entry that can be loaded.
gr_tensor *gr_map_entry(gr_file *file, const gr_entry *entry);
