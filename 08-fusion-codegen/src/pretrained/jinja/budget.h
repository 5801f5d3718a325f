// What one rendering may spend, and how it fails. All its memory is freed together at the end, so a
// failure can jump straight out, and no function in this folder has an error to pass on.
#pragma once

#include "jinja.h"

#include <setjmp.h>

typedef struct interpreter {
    int line; // that of the template which is being worked on, or 0
    int depth;
    size_t steps, most_steps, bytes;
    struct block *blocks;
    gr_error *error;
    jmp_buf way_out;
} interpreter;

// For a mistake, which Python would raise an exception for too.
_Noreturn void gr_jinja_fail(interpreter *j, const char *format, ...) GR_PRINTF(2, 3);
// For sound Jinja that is not implemented here. The message goes on with " is not supported".
_Noreturn void gr_jinja_refuse(interpreter *j, const char *format, ...) GR_PRINTF(2, 3);
_Noreturn void gr_jinja_out_of_memory(interpreter *j);

void *gr_jinja_allocate(interpreter *j, size_t count, size_t size); // zeroed
void gr_jinja_free_all(interpreter *j);

// Every loop whose length a template decides pays for its turns.
void gr_jinja_spend(interpreter *j, size_t steps);

static inline void spend_on_bytes(interpreter *j, size_t bytes) {
    gr_jinja_spend(j, 1 + bytes / 16);
}

// Every recursion goes between these two, which keeps it from overflowing the stack.
void gr_jinja_descend(interpreter *j);

static inline void ascend(interpreter *j) {
    j->depth--;
}
