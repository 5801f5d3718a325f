// What differs between C, CUDA and GLSL. All else is the same text, made so by each language's
// prelude in kernels/prelude.
#pragma once

#include "passes/library.h"

typedef struct gr_dialect {
    gr_fusing fusing;
    const char *prelude;
    const char *borrowed; // a file of an earlier chapter that the prelude includes
    // How a function starts. $ is the kernel's name, # its number of words, and @ a block's
    // threads. A GPU's kernel gets `block` and `thread`; its epilogue `given_row` and
    // `given_column`.
    const char *function, *epilogue_function;
    const char *product; // the matmul's result, in an epilogue
    const char *finish;  // an epilogue, with the value to store in C as %s
    const char *real;    // the declaration of a real value, with its name and expression as %s
    const char *literal; // a real constant, as %s
    const char *real_expressions[GR_MAP_OP_COUNT]; // where map_ops.h's will not do
} gr_dialect;

// A shader has one entry, which calls the kernel that is named.
#define GR_GLSL_MAIN "\nvoid main() {\n    %s();\n}\n"

extern const gr_dialect gr_c_dialect, gr_cuda_dialect, gr_glsl_dialect;

// render.c. Appends the kernel's function. Returns how many rows of scratch memory it needs.
int gr_render(gr_string_buffer *out, const gr_dialect *dialect, const gr_kernel *kernel);

// sources.c. Appends the text with each #include of one of Gradus's files replaced by that file,
// once.
void gr_flatten(gr_string_buffer *out, const char *text);

// False if the dialect's chapter had been deleted from the tree that this was built from.
bool gr_has_dialect(const gr_dialect *dialect);
