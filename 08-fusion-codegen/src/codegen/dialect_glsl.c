// GLSL. Its values are `precise`, so that no driver rearranges the arithmetic, and
// `opaque`, so that none simplifies it: see the prelude.
#include "codegen/dialect.h"

#define UNKNOWN_ZERO "const uint unknown_zero = uint(word(2) >> 63);"

const gr_dialect gr_glsl_dialect = {
    .fusing = {.on = true,
               .for_gpu = true,
               .batch_words = GR_BATCH_WORDS,
               .largest_team = GR_THREADS,
               .longest_run = GR_SLOTS,
               .longest_held_row = GR_LONGEST_HELD_ROW,
               .index_limit = INT32_MAX},
    .prelude = "#include \"prelude/prelude.glsl\"\n",
    .borrowed = "element.glsl",
    .function = "void $() {\n"
                "uint block = group_number();\n"
                "for (; block >= uint(word(0)); first_word += #) // finds its arguments\n"
                "    block -= uint(word(0));\n"
                "const uint thread = gl_LocalInvocationID.x;\n" UNKNOWN_ZERO,
    .epilogue_function =
        "float $(float product, int64_t given_row, int64_t given_column) {\n" UNKNOWN_ZERO,
    .product = "product",
    .finish = "return %s;",
    .real = "precise float %s = opaque(%s);",
    .literal = "opaque(%s)",
    .real_expressions = {[GR_MAP_SUB] = "a - opaque(b)", [GR_MAP_DIV] = "gr_divide(a, b)"},
};
