// Reading a B that has a weight format. It is made of blocks, and its line stride counts bytes.
// Include gemm/operands.glsl first.
#include "weights.glsl"

layout(constant_id = 10) const uint b_format = PLAIN;

// Four neighbours in a column, from a multiple of four. Zero outside the matrix.
vec4 load_weights(uint column, uint k) {
    if (column >= p.n || k >= p.k)
        return vec4(0);
    return decode_four(b_format, column * index_t(p.b.line_stride), k, p.k - k);
}
