// GLSL: as CUDA. Its values are `precise`, so that no driver rearranges the arithmetic.
#include "compiler/dialect.h"

const gr_dialect gr_glsl_dialect = {
    .prelude = "#include \"prelude/prelude.glsl\"\n",
    .borrowed = "element.glsl",
    .function = "void $() {\n"
                "int64_t block = group_number();\n"
                "for (; block >= word(0); job += #) // finds this workgroup's job\n"
                "    block -= word(0);\n"
                "const int thread = int(gl_LocalInvocationID.x);",
    .epilogue_function = "float $(float product, int64_t row, int64_t j) {",
    .guard = GR_GPU_GUARD,
    .elements = GR_GPU_ELEMENTS,
    .rows = GR_GPU_ROWS,
    .epilogue_rows = "",
    .element_columns = "",
    .row_columns = GR_GPU_ROW_COLUMNS,
    .once_per_row = GR_GPU_ONCE_PER_ROW,
    .product = "product",
    .finish = "return %s;",
    .real = "precise float",
    .real_expressions = {[GR_MAP_DIV] = "gr_divide(a, b)"},
};
