// C: a call works on a tile, and the compiler makes vector code of the loop over its columns.
#include "codegen/dialect.h"

#define FUNCTION                                                              \
    "void $(const int64_t *w, float *scratch, int64_t top, int64_t bottom,\n" \
    "        int64_t left, int64_t right) {"

const gr_dialect gr_c_dialect = {
    .fusing = {.on = true, .batch_words = GR_BATCH_WORDS},
    .prelude = "#include \"prelude/c_prelude.h\"\n",
    .function = FUNCTION,
    .epilogue_function = FUNCTION, // whose scratch memory is C
    .product = "scratch[row * columns + j]",
    .finish = "scratch[row * columns + j] = %s;",
    .real = "const float %s = %s;",
    .literal = "%s",
};
