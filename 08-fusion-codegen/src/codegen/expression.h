// The text of a kernel's values: their names, and what each is computed from.
#pragma once

#include "codegen/dialect.h"

typedef struct gr_phrase {
    char text[256];
} gr_phrase;

GR_PRINTF(2, 3) void gr_append(gr_phrase *phrase, const char *format, ...);

// "exp_7", or for a constant the number itself.
gr_phrase gr_name_of(const gr_dialect *dialect, const gr_kernel *kernel, int value);
gr_phrase gr_expression_of(const gr_dialect *dialect, const gr_kernel *kernel, int value);

gr_phrase gr_operand_name(const gr_kernel_ir *ir, int operand); // "in_0", "out_3"
// Where an operand's element is, given the row's `at_N` and the column's name: "at_0 + j". With no
// name, it is the row's first.
gr_phrase gr_index_of(const gr_kernel_ir *ir, int operand, const char *column);

// How many of `in` are values that this one is computed from.
static inline int gr_source_count(const gr_value *value) {
    int count = 0;
    while (value->kind >= GR_APPLY && count < GR_MAX_INPUTS && value->in[count] != GR_NONE)
        count++;
    return count;
}

// The word that holds a variable constant, or 0 if the value is anything else.
int gr_word_of(const gr_kernel *kernel, int value);
