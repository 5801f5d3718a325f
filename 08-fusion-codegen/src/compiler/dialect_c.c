// C: a call works on a tile, and the compiler makes vector code of the loop over its columns.
#include "compiler/dialect.h"

#define FUNCTION                                                              \
    "void $(const int64_t *w, float *scratch, int64_t top, int64_t bottom,\n" \
    "        int64_t left, int64_t right) {"
#define ROWS "for (int64_t row = top; row < bottom; row++) {"
#define COLUMNS "_Pragma(\"omp simd\")\nfor (int64_t j = left; j < right; j++) {"

const gr_dialect gr_c_dialect = {
    .prelude = "#include \"prelude/c_prelude.h\"\n",
    .function = FUNCTION,
    .epilogue_function = FUNCTION, // whose scratch memory is C
    .guard = "",
    .elements = ROWS,
    .rows = ROWS,
    .epilogue_rows = ROWS,
    .element_columns = COLUMNS,
    .row_columns = COLUMNS,
    .strips = "for (int64_t strip = 0; strip < columns; strip += STRIP) {\n"
              "const int64_t end = strip + STRIP < columns ? strip + STRIP : columns;",
    .strip_columns = "_Pragma(\"omp simd\")\nfor (int64_t j = strip; j < end; j++) {",
    .once_per_row = "",
    .product = "scratch[row * columns + j]",
    .finish = "scratch[row * columns + j] = %s;",
    .real = "const float",
    .keeps = true,
    .real_expressions = {[GR_MAP_MUL_ADD] = "gr_lane_mul_add(a, b, c)"},
};
