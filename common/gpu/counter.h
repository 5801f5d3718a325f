// A device that only counts. It stands in for a device of some API, and gets the very dispatches
// that one would. Its buffers have addresses and no memory, and it runs nothing, so a step of any
// size costs it microseconds.
#pragma once

#include "gpu/device.h"

// Launches that are alike, and the effort of each.
typedef struct gr_gpu_count {
    char *kernel, *label;
    gr_gpu_effort effort;
    int64_t launches;
} gr_gpu_count;

// In the order of their first launch.
typedef struct gr_gpu_count_list {
    gr_gpu_count *items;
    size_t count, capacity;
} gr_gpu_count_list;

struct gr_gpu_counter {
    gr_gpu_count_list counts;
    const char *label; // what the next dispatches compute, in the caller's words, or NULL
    // The one buffer that may be downloaded, which reads as zeros: it says that no index was bad.
    const gr_gpu_buffer *index_fault;
    size_t held_bytes, peak_held_bytes; // that the pool has asked for, idle blocks included
    uint64_t next_address;
};

// In place of gr_gpu_start, for a device that stands in for those with the table `api`. Both
// structs start zeroed, and lie in one allocation that starts with the device. Closing frees it.
void gr_gpu_start_counting(gr_gpu_device *device, gr_gpu_counter *counter, const gr_gpu_calls *api);

void gr_gpu_clear_counts(gr_gpu_count_list *list);
