// Puts the function FUSED into the hook of a GEMM of chapter 05 or 07, whose file comes next. Of
// that file's kernels, only the one named WANTED gets a body.
#define GR_EPILOGUE(value, item, row, column)                                      \
    FUSED(p.words, value, p.transposed ? item *p.n + (column) : item *p.m + (row), \
          p.transposed ? (row) : (column))

__device__ constexpr bool same_name(const char *a, const char *b) {
    return *a == *b && (!*a || same_name(a + 1, b + 1));
}

#define GR_IS_WANTED(name) same_name(name, WANTED)
