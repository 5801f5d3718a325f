// What differs between C, CUDA and GLSL: how a thread finds its elements. All else is the same
// text, made so by each language's prelude in kernels/prelude.
#pragma once

#include "compiler/library.h"

// Each piece may open braces, and the renderer closes them. In a piece, $ is the kernel's name, #
// is its number of words, and @ is the row of `place`.
typedef struct gr_dialect {
    const char *prelude;
    const char *borrowed; // a file of an earlier chapter that the prelude includes
    const char *function, *epilogue_function;
    // Sends away a thread with no elements, which must not read what another is about to write.
    const char *guard;
    // Define `row`: in a kernel with no reductions, in one with them, and in an epilogue.
    const char *elements, *rows, *epilogue_rows;
    // Define `j`, the column: in a kernel with no reductions, and in one with them.
    const char *element_columns, *row_columns;
    // Where one thread has a row: the columns a strip at a time, and those of the strip.
    const char *strips, *strip_columns;
    const char *once_per_row;
    const char *product; // the matmul's result, in an epilogue
    const char *finish;  // an epilogue, with the value to store in C as %s
    const char *real;    // how a real value is declared
    // One thread has a whole row, and scratch memory to keep values in from one pass to the next.
    // Otherwise a team shares the row, and computes them again.
    bool keeps;
    const char *real_expressions[GR_MAP_OP_COUNT]; // where map_ops.h's will not do
} gr_dialect;

// The pieces that the GPU dialects share. A team past the last row still has to come to the
// barriers.
#define GR_GPU_GUARD "if (block * PLACES_PER_BLOCK + thread >= rows * columns)\n    return;"
#define GR_GPU_ELEMENTS                                                                          \
    "const int64_t end = min(rows * columns, (block + 1) * PLACES_PER_BLOCK);\n"                 \
    "for (int64_t place = block * PLACES_PER_BLOCK + thread; place < end; place += THREADS) {\n" \
    "const int64_t row = @, j = place - row * columns;"
#define GR_GPU_ROWS                                                      \
    "const int team = int(word(1)), member = thread & (team - 1);\n"     \
    "const int64_t wanted = block * (THREADS / team) + thread / team;\n" \
    "const int64_t row = min(wanted, rows - 1), end = wanted < rows ? columns : 0L;"
#define GR_GPU_ROW_COLUMNS "for (int64_t j = member; j < end; j += team) {"
#define GR_GPU_ONCE_PER_ROW "if (member == 0 && wanted < rows) {"

// A shader has one entry, which calls the kernel that is named.
#define GR_GLSL_MAIN "\nvoid main() {\n    %s();\n}\n"

extern const gr_dialect gr_c_dialect, gr_cuda_dialect, gr_glsl_dialect;

// render.c. Appends the kernel's function. Returns how many rows of scratch memory it needs.
int gr_render(gr_page *page, const gr_dialect *dialect, const gr_kernel *kernel);

// sources.c. Appends the text with each #include of one of Gradus's files replaced by that file,
// once.
void gr_flatten(gr_page *page, const char *text);

// False if the dialect's chapter had been deleted from the tree that this was built from.
bool gr_has_dialect(const gr_dialect *dialect);
