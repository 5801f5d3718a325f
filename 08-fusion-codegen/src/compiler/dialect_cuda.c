// CUDA: a thread takes four elements, or a team of threads takes a row.
#include "compiler/dialect.h"

const gr_dialect gr_cuda_dialect = {
    .prelude = "#include \"prelude/cuda_prelude.cuh\"\n",
    .borrowed = "element.cuh",
    .function = "extern \"C\" __global__ void __launch_bounds__(THREADS)\n"
                "$(const __grid_constant__ arguments p) {\n"
                "int64_t block = blockIdx.x;\n"
                "int job = 0;\n"
                "for (; block >= p.words[job]; job += #) // finds this block's job\n"
                "    block -= p.words[job];\n"
                "const int64_t *w = p.words + job;\n"
                "const int thread = threadIdx.x;",
    .epilogue_function = "__device__ __forceinline__ float\n"
                         "$(const int64_t *w, float product, int64_t row, int64_t j) {",
    .guard = GR_GPU_GUARD,
    .elements = GR_GPU_ELEMENTS,
    .rows = GR_GPU_ROWS,
    .epilogue_rows = "",
    .element_columns = "",
    .row_columns = GR_GPU_ROW_COLUMNS,
    .once_per_row = GR_GPU_ONCE_PER_ROW,
    .product = "product",
    .finish = "return %s;",
    .real = "const float",
    // The compiler would join a plain product to the sum after it, and round once where the
    // device's own kernels round twice.
    .real_expressions = {[GR_MAP_MUL] = "__fmul_rn(a, b)", [GR_MAP_MUL_ADD] = "fmaf(a, b, c)"},
};
