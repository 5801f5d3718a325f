// The kernels that a device has been given, found by their form.
//
// A constant is written into the source, where it can be read and the compiler can use it. But a
// caller may scale by another number at each step. So once a form has come with two values for a
// constant, that constant becomes one of the kernel's words.
#pragma once

#include "compiler/form.h"

struct gr_kernel {
    gr_form *form;
    int64_t constants[GR_MOST_CONSTANTS];
    uint64_t variables; // the constants that are words instead, which follow the form's own
    int word_count;
    char *ops;     // for the comment
    char name[32]; // from all the above
    uint64_t hash; // of the form
    void *code;    // the launcher's, or NULL until it has been compiled
    gr_kernel *next_in_bucket, *next_new;
};

enum { GR_LIBRARY_BUCKETS = 256 };

// Starts zeroed.
typedef struct gr_library {
    gr_kernel *buckets[GR_LIBRARY_BUCKETS];
    gr_kernel *new_kernels; // a list of those that are still to be compiled
} gr_library;

// Sets the job's kernel, and appends the words of its variable constants. False if memory is short.
bool gr_find_kernel(gr_library *library, const gr_form *form, const char *ops, gr_fused_job *job);

void gr_free_library(gr_library *library);
