// A launcher compiles kernels for one kind of device, and starts them there.
#pragma once

#include "backend/backend.h"
#include "codegen/dialect.h"
#include "jit/disk_cache.h"
#include "jit/payoff.h"

typedef struct gr_launcher gr_launcher;
typedef bool gr_work(void *context, gr_error *error);

// What a compiler made. Kernels that were compiled together share one. On a GPU an epilogue has a
// list, with one for each GEMM kernel that it has been compiled into.
typedef struct gr_binary {
    int holders;
    struct gr_binary *next;
    char gemm[48];
    void *library; // that the loader made of it, on the CPU
    size_t size;
    _Alignas(16) unsigned char bytes[]; // and a zero after them
} gr_binary;

// A reduction of each row, or a sum of each column. Both views are dense f32 matrices.
typedef struct gr_matrix_reduce {
    gr_reduce_op op;
    bool of_columns;
    gr_view terms, results;
    bool in_bands; // on a GPU, stop at the sums of the bands: `results` is the first of their rows
} gr_matrix_reduce;

// `memory` holds the device's buffer for each array.
typedef struct gr_launcher_ops {
    gr_overheads overheads;
    // Makes each kernel in a list of new ones ready to launch.
    bool (*compile)(gr_launcher *self, gr_kernel *kernels, gr_error *error);
    void (*unload)(gr_launcher *self, const gr_binary *binary); // the device is idle
    bool (*launch)(gr_launcher *self, const gr_launch_arguments *launches, int count,
                   gr_buffer *const *memory, gr_error *error);
    bool (*multiply)(gr_launcher *self, const gr_instruction *matmul,
                     const gr_launch_arguments *epilogue, gr_buffer *const *memory,
                     gr_error *error);
    // In the order of a generated kernel, but with no compiler.
    bool (*reduce)(gr_launcher *self, const gr_matrix_reduce *reduce, gr_error *error);

    // NULL where a launch costs too little to be worth recording. `record` runs the work once as
    // usual, and then again without running it.
    void *(*record)(gr_launcher *self, gr_work *work, void *context, gr_error *error);
    bool (*replay)(gr_launcher *self, void *recording, gr_error *error);
    void (*forget)(gr_launcher *self, void *recording);

    void (*close)(gr_launcher *self); // after the device has been closed
} gr_launcher_ops;

// A launcher's own struct starts with this one.
struct gr_launcher {
    const gr_launcher_ops *ops;
    gr_backend *device;
    gr_fusing fusing;
    gr_disk_cache cache;
    gr_string_buffer source;
};

// Returns the launcher for the device, which works whether or not there is a compiler. NULL if
// memory is short, or if this build has none.
gr_launcher *gr_open_launcher(gr_backend *device, gr_error *error);
void gr_close_launcher(gr_launcher *launcher);

// Frees a list of kernels, with their code on the device.
void gr_unload_kernels(gr_launcher *launcher, gr_kernel *list);

// ordered_reduce.c. Runs one instruction with no generated kernel, and with the bits that one
// gives.
bool gr_run_in_order(gr_launcher *launcher, const gr_instruction *work, gr_error *error);
// The same for the `first` of gr_split_bands.
bool gr_sum_bands(gr_launcher *launcher, const gr_instruction *first, gr_error *error);

// ---- For the launchers

// Each returns the ops, with the size of its struct and its dialect, if the device is of its kind.
const gr_launcher_ops *gr_cpu_launcher(gr_backend *device, size_t *size,
                                       const gr_dialect **dialect);
const gr_launcher_ops *gr_gpu_launcher(gr_backend *device, size_t *size,
                                       const gr_dialect **dialect);

// Puts a binary with a copy of the bytes at the head of the kernel's list.
gr_binary *gr_add_binary(gr_kernel *kernel, const char *gemm, const void *bytes, size_t size,
                         gr_error *error);
void gr_share_binary(gr_kernel *kernel, gr_binary *binary);
gr_binary *gr_find_binary(const gr_kernel *epilogue, const char *gemm); // or NULL

// Copies the words, with each operand's full address.
void gr_bind_words(const gr_launch_arguments *arguments, gr_buffer *const *memory,
                   uint64_t (*address)(const gr_buffer *buffer), int64_t *words);

// A plain view is dense and f32. The second allocates one, whose buffer is NULL if that fails.
bool gr_is_plain_view(const gr_view *view);
bool gr_allocate_view(gr_backend *device, gr_shape shape, gr_view *view, gr_error *error);
bool gr_copy_view(gr_backend *device, gr_view to, gr_view from, gr_error *error);

// The `reduce` that follows the order of a GPU's teams.
bool gr_reduce_as_teams(gr_launcher *self, const gr_matrix_reduce *reduce, gr_error *error);
