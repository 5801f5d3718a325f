// The text of a kernel's values: their names, and what each is computed from.
#pragma once

#include "compiler/dialect.h"

typedef struct gr_phrase {
    char text[160];
} gr_phrase;

// "exp_7", or for a constant the number itself.
gr_phrase gr_name_of(const gr_kernel *kernel, int value);
gr_phrase gr_expression_of(const gr_dialect *dialect, const gr_kernel *kernel, int value);

gr_phrase gr_port_name(const gr_form *form, int port); // "in_0", "out_3"
// Where a port's element is, given `j` and the row's `at_N`: "at_0 + j".
gr_phrase gr_index_of(const gr_form *form, int port, bool in_column);

// Whether the value is an operation on those of `in`.
static inline bool gr_has_sources(const gr_value *value) {
    return value->kind >= GR_APPLY;
}

// The word that holds a variable constant, or 0 if the value is anything else.
int gr_word_of(const gr_kernel *kernel, int value);
