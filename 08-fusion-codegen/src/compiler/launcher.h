// A launcher compiles kernels for one kind of device, and starts them there.
#pragma once

#include "compiler/dialect.h"
#include "compiler/disk_cache.h"
#include "tensor/backend.h"

typedef struct gr_launcher gr_launcher;
typedef bool gr_work(void *context, gr_error *error);

// `memory` holds the device's buffer for each array.
typedef struct gr_launcher_ops {
    gr_fusing fusing;
    // Sets the `code` of each kernel in a list of new ones. It lasts until `close`.
    bool (*compile)(gr_launcher *self, gr_kernel *kernels, gr_error *error);
    bool (*launch)(gr_launcher *self, const gr_fused_job *jobs, int count, gr_buffer *const *memory,
                   gr_error *error);
    bool (*multiply)(gr_launcher *self, const gr_instruction *matmul, const gr_fused_job *epilogue,
                     gr_buffer *const *memory, gr_error *error);

    // NULL where a launch costs too little to be worth recording. `record` runs the work once as
    // usual, and then again without running it.
    void *(*record)(gr_launcher *self, gr_work *work, void *context, gr_error *error);
    bool (*replay)(gr_launcher *self, void *recording, gr_error *error);
    void (*forget)(gr_launcher *self, void *recording);

    void (*close)(gr_launcher *self); // after the device has been closed; it need not free `blocks`
} gr_launcher_ops;

// A launcher's own struct starts with this one.
struct gr_launcher {
    const gr_launcher_ops *ops;
    gr_backend *device;
    gr_disk_cache cache;
    gr_page source;
    struct gr_kept_block *blocks;
};

// Returns the launcher for the device, which works whether or not there is a compiler. NULL if
// memory is short, or if this build has none.
gr_launcher *gr_open_launcher(gr_backend *device, gr_error *error);
void gr_close_launcher(gr_launcher *launcher);

// ---- For the launchers

// Each returns the ops, and the size of its struct, if the device is of its kind.
const gr_launcher_ops *gr_cpu_launcher(gr_backend *device, size_t *size);
const gr_launcher_ops *gr_cuda_launcher(gr_backend *device, size_t *size);
const gr_launcher_ops *gr_vulkan_launcher(gr_backend *device, size_t *size);

// Memory that lasts as long as the launcher: a copy of `bytes`, or zeros for NULL.
void *gr_launcher_keep(gr_launcher *self, const void *bytes, size_t size, gr_error *error);

// Copies the job's words, with each port's full address.
void gr_bind_words(const gr_fused_job *job, gr_buffer *const *memory,
                   uint64_t (*address)(const gr_buffer *buffer), int64_t *words);

enum { GR_GPU_THREADS = 128 }; // as in the preludes

// The same for a launch on a GPU, with each job's blocks and team. Returns the blocks of all.
int64_t gr_bind_launch(const gr_fused_job *jobs, int count, gr_buffer *const *memory,
                       uint64_t (*address)(const gr_buffer *buffer), int64_t words[GR_MOST_WORDS]);
