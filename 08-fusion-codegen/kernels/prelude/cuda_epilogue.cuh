// Puts the function FUSED into the hook of a GEMM of chapter 05 or 07, whose file comes next. Of
// that file's kernels, only the one named WANTED gets a body.
//
// A transposed C comes one element at a time. Saying so spares a run the choice, and its registers.
#define GR_IS_TRANSPOSED(values) (sizeof(values) == sizeof(float) && p.transposed)
#define GR_EPILOGUE(values, item, row, column)                                                  \
    FUSED(p.words, values, GR_IS_TRANSPOSED(values) ? item *p.n + (column) : item *p.m + (row), \
          GR_IS_TRANSPOSED(values) ? (row) : (column))

__device__ constexpr bool same_name(const char *a, const char *b) {
    return *a == *b && (!*a || same_name(a + 1, b + 1));
}

#define GR_IS_WANTED(name) same_name(name, WANTED)
