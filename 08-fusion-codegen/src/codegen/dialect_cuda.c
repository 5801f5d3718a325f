// CUDA. A launch carries up to 4 KiB of arguments, and a block has up to 1,024 threads.
#include "codegen/dialect.h"

const gr_dialect gr_cuda_dialect = {
    .fusing = {.on = true,
               .for_gpu = true,
               .batch_words = GR_BATCH_WORDS,
               .epilogue_has_runs = true,
               .largest_team = 1024,
               .longest_run = GR_SLOTS,
               .longest_held_row = GR_LONGEST_HELD_ROW,
               .index_limit = INT32_MAX},
    .prelude = "#include \"prelude/cuda_prelude.cuh\"\n",
    .borrowed = "element.cuh",
    .function =
        "extern \"C\" __global__ void __launch_bounds__(@)\n"
        "$(const __grid_constant__ arguments p) {\n"
        "uint block = blockIdx.x, first_word = 0;\n"
        "for (; block >= uint(p.words[first_word]); first_word += #) // finds its arguments\n"
        "    block -= uint(p.words[first_word]);\n"
        "const int64_t *w = p.words + first_word;\n"
        "const uint thread = threadIdx.x;",
    .epilogue_function = "template <int RUN> __device__ __forceinline__ void\n"
                         "$(const int64_t *w, float (&products)[RUN], int64_t given_row,\n"
                         "        int64_t given_column) {",
    .product = "products[e]",
    .finish = "products[e] = %s;",
    .real = "const float %s = %s;",
    .literal = "%s",
    // The compiler would join a product, even the last in expf, to the sum after it, and round once
    // where the device's own kernels round twice.
    .real_expressions = {[GR_MAP_ADD] = "__fadd_rn(a, b)",
                         [GR_MAP_SUB] = "__fsub_rn(a, b)",
                         [GR_MAP_MUL] = "__fmul_rn(a, b)",
                         [GR_MAP_MUL_ADD] = "fmaf(a, b, c)"},
};
