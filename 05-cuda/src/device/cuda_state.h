// What an open device keeps behind gr_cuda_device, for the files of this folder.
#pragma once

#include "device/cuda_device.h"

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
    CUevent started, stopped; // of the clock
    gr_cuda_ring ring;
    void *pinned;
    size_t pinned_bytes;
    gr_cuda_loaded_kernel *kernels;
    size_t kernel_count, kernel_capacity;
} gr_cuda_state;

static inline gr_cuda_state *gr_cuda_state_of(gr_cuda_device *device) {
    return (gr_cuda_state *)device;
}

// The table's calls from memory.c, launch.c and recording.c.
gr_pool_block *gr_cuda_create_buffer(void *owner, size_t bytes, gr_error *error);
void gr_cuda_destroy_buffer(void *owner, gr_pool_block *block);
bool gr_cuda_upload(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, const void *source,
                    size_t bytes, gr_error *error);
bool gr_cuda_download(gr_gpu_device *gpu, gr_gpu_buffer *buffer, size_t offset, void *target,
                      size_t bytes, gr_error *error);
bool gr_cuda_copy(gr_gpu_device *gpu, gr_gpu_buffer *target, size_t target_offset,
                  gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error);
void gr_cuda_unload(gr_gpu_device *gpu, const unsigned char *ptx);
void *gr_cuda_record(gr_gpu_device *gpu, int64_t count, gr_gpu_task *task, void *context,
                     gr_error *error);
bool gr_cuda_replay(gr_gpu_device *gpu, void *commands, gr_error *error);
void gr_cuda_forget(gr_gpu_device *gpu, void *commands);

bool gr_cuda_open_memory(gr_cuda_device *device, gr_error *error);

// The context is current and the stream is idle.
void gr_cuda_close_memory(gr_cuda_device *device);
void gr_cuda_unload_kernels(gr_cuda_device *device);
