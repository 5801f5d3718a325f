// What an open device keeps behind gr_cuda_device, shared by device.c, memory.c and launch.c.
#pragma once

#include "cuda/device.h"

enum { GR_RING_SEGMENTS = 4, GR_RING_SEGMENT_BYTES = 2 << 20 };

// Pinned host memory, where uploads wait for their turn in the stream.
typedef struct gr_cuda_ring {
    char *memory;
    CUevent emptied[GR_RING_SEGMENTS]; // follows the last copy out of each segment
    int segment;                       // the one being filled
    size_t used;                       // of that segment
} gr_cuda_ring;

typedef struct gr_cuda_loaded_kernel gr_cuda_loaded_kernel;

typedef struct gr_cuda_state {
    gr_cuda_device device;
    gr_cuda_api api;
    gr_pool pool;
    gr_cuda_ring ring;
    void *pinned;
    size_t pinned_bytes;
    gr_cuda_loaded_kernel *kernels;
    size_t kernel_count, kernel_capacity;
} gr_cuda_state;

static inline gr_cuda_state *gr_cuda_state_of(gr_cuda_device *device) {
    return (gr_cuda_state *)device;
}

bool gr_cuda_open_memory(gr_cuda_device *device, gr_error *error);

// The context is current and the stream is idle.
void gr_cuda_close_memory(gr_cuda_device *device);
void gr_cuda_unload_kernels(gr_cuda_device *device);
