// A GPU API is a table of calls. All else in this folder is written once on top of it, for every
// API. A device works in the order of the calls, and serves one thread at a time. A call that fails
// returns false or NULL and says why in `error`.
#pragma once

#include "backend/instruction.h"
#include "backend/pool.h"
#include "gpu/cost.h"
#include "gpu/effort.h"

typedef struct gr_gpu_device gr_gpu_device;
typedef struct gr_gpu_counter gr_gpu_counter;

// An API's own buffer starts with this. The address is a multiple of 16.
typedef struct gr_gpu_buffer {
    gr_pool_block block;
    uint64_t address;
} gr_gpu_buffer;

// The part of a buffer that a kernel touches. The kernel's element 0 is at `offset`, which needs
// only the element's alignment.
typedef struct gr_gpu_span {
    gr_gpu_buffer *buffer; // NULL for an array that this dispatch does not use
    size_t offset, bytes;
    bool written;
} gr_gpu_span;

// The device loads a kernel's code, such as PTX or SPIR-V, when it is first dispatched.
typedef struct gr_gpu_kernel {
    const char *name;
    // The second is the far form, where the API has one. It reaches its arrays by address, for
    // those that are too large to bind.
    const unsigned char *code[2];
    const size_t *bytes[2];      // unless the code is text
    const char *source, *target; // for compiling a GEMM kernel again: "gemm/skinny.cu", "75"
} gr_gpu_kernel;

typedef struct gr_gpu_grid {
    int64_t groups[3];   // along x, which has at least one, y and z, where 0 counts as 1
    int64_t threads[3];  // of a group, unless the kernel's code sets them
    size_t shared_bytes; // beyond those that the code declares
} gr_gpu_grid;

enum { GR_GPU_ARRAYS = 4, GR_GPU_CONSTANTS = 12 };

// One dispatch. An API reads what it has a use for: CUDA binds no arrays and needs no barriers.
typedef struct gr_gpu_work {
    const gr_gpu_kernel *kernel;
    uint32_t constants[GR_GPU_CONSTANTS]; // each set of them specializes the kernel anew
    bool whole_subgroups;                 // each subgroup has the device's usual size
    gr_gpu_grid grid;
    int64_t group_cost;                // of the dearest group, by gpu/cost.h
    gr_gpu_span arrays[GR_GPU_ARRAYS]; // by their slot in the kernel
    const gr_gpu_span *addressed;      // any more, whose addresses are among the arguments
    int addressed_count;
    const void *arguments; // copied
    size_t argument_bytes;
    gr_gpu_effort effort; // for the cost report
} gr_gpu_work;

typedef bool gr_gpu_task(void *context, gr_error *error);

// Each does what the function below of the same name says, which has checked its ranges.
typedef struct gr_gpu_calls {
    // For the pool, whose owner is the device. A block is a gr_gpu_buffer, and queued work may
    // still use one that is destroyed.
    gr_pool_block *(*create_buffer)(void *device, size_t bytes, gr_error *error);
    void (*destroy_buffer)(void *device, gr_pool_block *block);

    bool (*upload)(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error);
    bool (*download)(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error);
    bool (*copy)(gr_gpu_device *device, gr_gpu_buffer *target, size_t target_offset,
                 gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error);

    bool (*dispatch)(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error);
    // Whether that would take the kernel's far form. NULL if the API has none.
    bool (*is_far)(gr_gpu_device *device, const gr_gpu_work *work);
    // Frees what was loaded from this code, if anything. None of it may be waiting to run.
    void (*unload)(gr_gpu_device *device, const unsigned char *code);
    bool (*synchronize)(gr_gpu_device *device, gr_error *error);

    void *(*record)(gr_gpu_device *device, int64_t count, gr_gpu_task *task, void *context,
                    gr_error *error);
    bool (*replay)(gr_gpu_device *device, void *commands, gr_error *error);
    void (*forget)(gr_gpu_device *device, void *commands); // waits for its replays

    bool (*start_clock)(gr_gpu_device *device, gr_error *error);
    bool (*stop_clock)(gr_gpu_device *device, double *seconds, gr_error *error);

    void (*close)(gr_gpu_device *device);
} gr_gpu_calls;

// All zero just after opening. Only a batched device keeps them.
typedef struct gr_gpu_counts {
    int64_t submissions, dispatches; // a replay counts as one dispatch
    int64_t barriers;           // for hazards; the one that ends each submission is not counted
    int64_t objects;            // of the API, that were created
    int64_t cost, largest_cost; // of all submissions, and of any one
} gr_gpu_counts;

// An API's own device starts with this.
struct gr_gpu_device {
    const gr_gpu_calls *calls;
    const gr_gpu_calls *api; // the same, or those of the device that this one stands in for
    gr_gpu_counter *counter; // if it only counts: see gpu/counter.h
    char name[32];           // "cuda:0", "vulkan:1"
    char model[96];          // "NVIDIA H100 80GB HBM3"
    bool emulated;
    // Work is submitted in batches. Each is dear, and must end before the system's watchdog bites.
    bool batched;
    // How many loop iterations one thread may run, all its loops together. Some drivers cut loops
    // off without a word. INT64_MAX where they do not.
    int64_t most_iterations;

    bool rehearses;   // a dispatch only loads its kernel
    bool clock_runs;  // between gr_gpu_start_clock and gr_gpu_stop_clock
    gr_error failure; // one that there is no coming back from: every later call fails
    gr_pool pool;
    gr_gpu_counts counts;
};

// The first step in opening a device, which starts zeroed.
void gr_gpu_start(gr_gpu_device *device, const gr_gpu_calls *calls);
bool gr_gpu_alive(const gr_gpu_device *device, gr_error *error);
bool gr_gpu_synchronize(gr_gpu_device *device, gr_error *error);

// ---- Memory. It is pooled, and may be released as soon as the last work that uses it is queued.

gr_gpu_buffer *gr_gpu_allocate(gr_gpu_device *device, size_t bytes, gr_error *error);
void gr_gpu_release(gr_gpu_device *device, gr_gpu_buffer *buffer); // NULL is fine

// From a view's first element to its last. Its buffer is a gr_gpu_buffer, or NULL.
gr_gpu_span gr_gpu_span_of(const gr_view *view, bool written);

// Fails unless these bytes lie within the buffer.
bool gr_gpu_within(const gr_gpu_buffer *buffer, size_t offset, size_t bytes, gr_error *error);

static inline uint64_t gr_gpu_address(const gr_gpu_buffer *buffer, size_t offset) {
    return buffer ? buffer->address + offset : 0;
}

// An upload has read its source when it returns, and takes its turn among the queued work. A
// download waits for all of that, and has filled its target.
bool gr_gpu_upload(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, const void *source,
                   size_t bytes, gr_error *error);
bool gr_gpu_download(gr_gpu_device *device, gr_gpu_buffer *buffer, size_t offset, void *target,
                     size_t bytes, gr_error *error);
bool gr_gpu_copy(gr_gpu_device *device, gr_gpu_buffer *target, size_t target_offset,
                 gr_gpu_buffer *source, size_t source_offset, size_t bytes, gr_error *error);

// ---- Kernels

// Queues the work. A grid beyond what the device can run is an error.
bool gr_gpu_dispatch(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error);

// ---- Dispatches that are recorded once, and then run many times

typedef struct gr_gpu_recording gr_gpu_recording;

// Calls `task` and keeps its dispatches, without running them. They add at most `count` to the
// device's counts. The task may only dispatch kernels that have been dispatched before, and take
// and release scratch memory. Its other buffers must last as long as the recording.
gr_gpu_recording *gr_gpu_record(gr_gpu_device *device, int64_t count, gr_gpu_task *task,
                                void *context, gr_error *error);
bool gr_gpu_replay(gr_gpu_device *device, const gr_gpu_recording *recording, gr_error *error);
void gr_gpu_forget(gr_gpu_device *device, gr_gpu_recording *recording);

// ---- The device's own clock, around the work that is queued between the two. Stopping waits.

bool gr_gpu_start_clock(gr_gpu_device *device, gr_error *error);
bool gr_gpu_stop_clock(gr_gpu_device *device, double *seconds, gr_error *error);
