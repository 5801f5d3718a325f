// What the files of the driver share. One lock guards all of it, the checker and the engine.
#pragma once

#include "driver/api.h"

#include "base/alloc.h"
#include "checks/work.h"
#include "engine/engine.h"

#include <pthread.h>

// Holds the lock until the function returns. A thread may take it more than once.
#define SIM_LOCK() __attribute__((cleanup(sim_unlock), unused)) int sim_held = sim_lock()

#define SIM_TRY(call)                   \
    do {                                \
        CUresult sim_result = (call);   \
        if (sim_result != CUDA_SUCCESS) \
            return sim_result;          \
    } while (0)

#define SIM_REQUIRE(condition) SIM_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

// copy.c and submit.c are compiled twice. The second time, cuda.h gives their functions the
// suffixes _ptds and _ptsz, and stream 0 is the calling thread's own.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define SIM_DEFAULT_STREAM CU_STREAM_PER_THREAD
#else
#define SIM_DEFAULT_STREAM CU_STREAM_LEGACY
#endif

enum {
    SIM_MAX_DEVICES = 16,
    SIM_MAX_THREADS = 1024,
    SIM_MAX_BLOCK_Z = 64,
    SIM_MAX_GRID_YZ = 65535,
    SIM_DEFAULT_SHARED_BYTES = 48 << 10,
};

// settings.c: the machine that the environment asks for.
typedef struct sim_architecture {
    int number; // 90 for sm_90
    int processors, threads_per_processor, blocks_per_processor;
    int shared_per_processor, shared_per_block; // the second with the opt-in
    int l2_bytes, memory_gib;
} sim_architecture;

typedef struct sim_settings {
    const sim_architecture *architecture;
    char name[256];
    int devices, driver_version, newest_ptx, wmma_layout;
    size_t memory;
    bool print_counters, has_peer_access;
} sim_settings;

const sim_settings *sim_machine(void); // or NULL, having said what is wrong with a setting
CUresult sim_ready(void);              // whether cuInit has succeeded
CUresult sim_check_device(CUdevice device);

// handles.c: every handle points to a struct that starts with this.
typedef enum sim_kind {
    SIM_CONTEXT,
    SIM_STREAM,
    SIM_EVENT,
    SIM_MODULE,
    SIM_FUNCTION,
    SIM_BUFFER,
    SIM_GRAPH,
    SIM_GRAPH_EXEC,
} sim_kind;

typedef struct sim_object {
    sim_kind kind;
    CUcontext context;
    void (*finish)(void *object); // frees what it holds, or NULL
} sim_object;

int sim_lock(void);
void sim_unlock(const int *held);
void *sim_new(sim_object header, size_t size); // zeroed after the header, or NULL
void sim_delete(void *object);
void sim_delete_all_in(CUcontext context);
CUresult sim_check_handle(const void *handle, sim_kind kind);

// context.c
struct CUctx_st {
    sim_object object;
    CUdevice device;
    unsigned flags;
    bool primary, active;
    int retained;
    CUresult fault;   // sticky: every later call in the context returns it
    uint64_t devices; // those whose memory its kernels may touch
    CUstream streams; // a list
    CUstream legacy;
    sim_clock legacy_work;   // up to the last that was put in the legacy stream
    sim_clock orphaned_work; // of streams that have been destroyed
};

CUresult sim_current(CUcontext *context); // fails if it has none, or that has had a fault

// stream.c
struct CUstream_st {
    sim_object object;
    CUstream next;
    uint64_t number;
    int timeline, priority;
    unsigned flags;
    uint64_t thread; // for a thread's default stream, the number of that thread
    CUgraph capture; // that its launches go to, or NULL
    bool capture_spoiled;
    CUstreamCaptureMode capture_mode;
    pthread_t capturer;
};

struct CUevent_st {
    sim_object object;
    unsigned flags;
    bool recorded;
    sim_clock clock;
};

CUresult sim_create_stream(CUcontext context, unsigned flags, CUstream *stream);
// Turns a handle into a stream; 0 becomes `fallback`, which is SIM_DEFAULT_STREAM.
CUresult sim_find_stream(CUstream *stream, CUstream fallback);
// The same for a call that cannot be captured. If the stream is in a capture, it spoils that.
CUresult sim_resolve_stream(CUstream *stream, CUstream fallback);

// queue.c: work waits here until something needs it to have finished.
typedef struct sim_work sim_work;
struct sim_work {
    // The submitter sets these, at the start of a larger struct from gr_alloc.
    CUresult (*run)(sim_work *work); // a failure becomes the context's fault
    size_t staged_bytes;             // large data that it holds
    // The queue's.
    CUcontext context;
    sim_order order;
    bool polled;
    sim_work *next;
};

int sim_take_timeline(void);
void sim_leave_timeline(int timeline);
// What the next work in the stream will come after.
const sim_clock *sim_stream_clock(CUstream stream);
// Puts a point into the stream that comes after `after`, unless that is NULL. Returns its clock.
const sim_clock *sim_mark_stream(CUstream stream, const sim_clock *after);
sim_clock sim_context_clock(CUcontext context);
void sim_orphan_work(CUstream stream); // as it is destroyed: its work must still be waited for
void sim_submit(CUstream stream, sim_work *work); // the queue frees it
// Each runs the work that the clock covers. After sim_wait the host knows of it, which orders all
// later work after it. sim_poll answers "not ready" once first.
void sim_run_until(const sim_clock *clock);
CUresult sim_wait(CUcontext context, const sim_clock *clock);
CUresult sim_poll(CUcontext context, const sim_clock *clock);
// Before something of the context is destroyed: waits for the context, and runs all other work too.
CUresult sim_drain(CUcontext context);
bool sim_in_callback(void);

// memory.c
typedef struct sim_buffer {
    sim_object object;
    sim_allocation *allocation;
    bool registered, variable; // the caller's host memory; a module's
} sim_buffer;

sim_buffer *sim_device_buffer(CUcontext context, size_t size, size_t alignment); // or NULL

static inline void *sim_pointer(uint64_t address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the API is made so
}

// transfer.c
typedef struct sim_side {
    uint64_t address; // of device memory, or a host pointer
    size_t pitch;
    CUmemorytype type; // UNIFIED stands for either
} sim_side;

// With `wait`, these behave as the calls without Async do. `stream` is not 0.
CUresult sim_copy(sim_side to, sim_side from, size_t width, size_t height, CUstream stream,
                  bool wait);
CUresult sim_memset(sim_side to, uint32_t value, size_t value_size, size_t count, size_t height,
                    CUstream stream, bool wait);

// module.c
struct CUfunc_st {
    sim_object object;
    CUfunction next;
    const sim_kernel *kernel;
    int max_dynamic_shared, carveout;
};

// cluster.c. Gives the launch the cluster that was asked for, if that is not NULL, or else the one
// that its kernel requires. Returns why a GPU would refuse it, or NULL.
const char *sim_choose_cluster(sim_launch *launch, const sim_dim3 *asked);
// The last cluster among the attributes, which `storage` then holds, or NULL.
const sim_dim3 *sim_cluster_asked(const CUlaunchConfig *config, sim_dim3 *storage);

// launch.c
CUresult sim_submit_launch(CUfunction function, sim_dim3 grid, sim_dim3 block,
                           const sim_dim3 *cluster, uint32_t shared_bytes, CUstream stream,
                           void **parameters, void **extra);

// Queues a copy of a launch that was captured.
CUresult sim_repeat_launch(const sim_work *captured, size_t bytes, CUstream stream);

// graph.c. A stream is one that has been found.
CUresult sim_begin_capture(CUstream stream, CUstreamCaptureMode mode);
// For a call that a graph would not repeat, or with `waits`, one that waits for every stream. If a
// capture in the context forbids it, that is spoiled.
CUresult sim_check_captures(CUcontext context, bool waits);
CUresult sim_capture_launch(CUstream stream, CUfunction function, const sim_work *launch,
                            size_t bytes);
CUresult sim_end_capture(CUstream stream, CUgraph *graph);
CUresult sim_launch_graph(CUgraphExec graph, CUstream stream);

// report.c. Each of the first two prints a report and returns the fault's error code.
CUresult sim_report_kernel(const sim_kernel *kernel, const sim_fault *fault);
CUresult sim_report_copy(const char *what, uint64_t stream, const sim_fault *fault);
void sim_add_counters(const char *kernel, const gpusim_counters *counters);
