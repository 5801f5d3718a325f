// An instruction form, and the small kernel that tries it. forms.txt describes the notation.
#pragma once

#include "operands.h"

#include <stdbool.h>
#include <stddef.h>

enum { MAX_SOURCES = 4, FORM_LENGTH = 256, FORM_PTX_LENGTH = 4096 };

typedef struct form {
    char text[FORM_LENGTH]; // such as "add.s32 d, a, b"
    int target;             // the oldest architecture that has it
    const operand_type *result, *sources[MAX_SOURCES];
    int source_count;
} form;

typedef struct form_list {
    form *items; // release with gr_free
    size_t count, capacity;
} form_list;

// Appends every form that a line stands for.
void form_expand(form_list *list, const char *line, int target);

// Writes a module whose kernel is named "attempt".
void form_write_ptx(const form *instruction, char ptx[FORM_PTX_LENGTH]);

typedef struct form_values {
    uint64_t sources[MAX_SOURCES][CASES];
    uint64_t results[CASES]; // with canonical NaNs
} form_values;

void form_fill_sources(const form *instruction, form_values *values);

// Runs the form on the device. False if the kernel faults.
bool form_run(const form *instruction, form_values *values);
