// Writes a kernel's function. Each value is computed in the outermost loop that it can be: once,
// once for each row, or for each element. A row takes one pass for each phase of its reductions,
// and a last one that stores. Nothing is stored before that, so a kernel may write over its own
// input. This is the part that render_cpu.c and render_gpu.c share.
#pragma once

#include "codegen/expression.h"

typedef struct gr_renderer {
    gr_string_buffer *out; // NULL in a trial run
    const gr_dialect *dialect;
    const gr_kernel *kernel;
    const gr_kernel_ir *ir;
    const char *index; // the type of sizes and places
    int depth;         // of braces
    bool live[GR_MOST_VALUES];
} gr_renderer;

// Writes a line, and follows its braces.
GR_PRINTF(2, 3) void gr_line(gr_renderer *r, const char *format, ...);
void gr_close_braces(gr_renderer *r, int depth); // down to that depth

#define GR_NAME(r, value) gr_name_of((r)->dialect, (r)->kernel, value).text

void gr_declare(gr_renderer *r, int value, const char *expression);
void gr_define(gr_renderer *r, int value);
void gr_define_all(gr_renderer *r, gr_level level, int phase); // but for the reductions

// Starts the function, and names the sizes, strides and arrays among its words.
void gr_begin_function(gr_renderer *r);

// dividend / divisor, where the divisor has that number among the IR's reciprocals.
gr_phrase gr_quotient(const gr_renderer *r, const char *dividend, const char *divisor, int number);

// From `row`, finds where it starts in each layout, and the values that depend on nothing else.
void gr_begin_row(gr_renderer *r);

void gr_store(gr_renderer *r, int operand); // its value, at `j` or once for the row
bool gr_is_stored_per_element(const gr_operand *operand);
bool gr_has_last_pass(const gr_kernel_ir *ir);

bool gr_reduces_in(const gr_renderer *r, int value, int phase);
const char *gr_reduction_name(const gr_value *reduction); // "sum" or "largest"

// Each leaves its braces open. The first returns how many rows of scratch memory it needs.
int gr_render_for_cpu(gr_renderer *r);
void gr_render_for_gpu(gr_renderer *r);
