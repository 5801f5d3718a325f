// What the lower rungs share. They take one product of row-major f32 matrices.
#include "gemm/product.glsl"

// Zero outside the matrix, so that a tile which hangs over the edge adds nothing.
float load_a(uint row, uint k) {
    return row < p.m && k < p.k ? AT(a_floats, row * index_t(p.a.line_stride) + k) : 0;
}

float load_b(uint k, uint column) {
    return k < p.k && column < p.n ? AT(b_floats, k * index_t(p.b.depth_stride) + column) : 0;
}

void store(uint row, uint column, float sum) {
    if (row >= p.m || column >= p.n)
        return;
    index_t place = row * index_t(p.c.line_stride) + column;
    AT(c_floats, place) = p.beta == 0 ? p.alpha * sum : p.alpha * sum + p.beta * AT(c_floats, place);
}
