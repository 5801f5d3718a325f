// The kernels that a device has been given, found by their IR.
//
// A constant is written into the source, where it can be read and the compiler can use it. But a
// caller may scale by another number at each step. So once an IR has come with two values for a
// constant, that constant becomes one of the kernel's words.
#pragma once

#include "passes/kernel_ir.h"

struct gr_kernel {
    gr_kernel_ir *ir;
    int64_t constants[GR_MOST_CONSTANTS];
    uint64_t variables; // the constants that are words instead, which follow the IR's own
    int word_count;
    char *ops;                // for the comment
    char name[32];            // from all the above
    uint64_t hash;            // of the IR
    int users;                // the launches of programs
    struct gr_binary *binary; // see launcher.h
    void *code;               // what else the launcher needs to start it; freed with the kernel
    gr_kernel *next_in_bucket, *next_new;
};

enum { GR_LIBRARY_BUCKETS = 256 };

// Starts zeroed.
typedef struct gr_library {
    gr_kernel *buckets[GR_LIBRARY_BUCKETS];
    gr_kernel *new_kernels; // a list of those that are still to be compiled
} gr_library;

// Gives the arguments their kernel, and the words of its variable constants. False if memory is
// short.
bool gr_find_kernel(gr_library *library, const gr_kernel_ir *ir, const char *ops,
                    gr_launch_arguments *arguments);

// An idle kernel is one that no program uses.
int gr_count_kernels(const gr_library *library, bool only_idle);

// Takes idle kernels out of the library, all or only the new, as a list through `next_new`.
typedef enum gr_which_kernels { GR_IDLE_KERNELS, GR_NEW_KERNELS } gr_which_kernels;
gr_kernel *gr_take_kernels(gr_library *library, gr_which_kernels which);
void gr_free_kernels(gr_kernel *list);
