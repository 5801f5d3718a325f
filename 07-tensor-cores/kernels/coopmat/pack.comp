// Rounds A or B, of any type and strides, into f16 K-major lines. Both its sides are padded with
// zeros to multiples of 32. A square passes through shared memory, so that neighbouring threads
// touch neighbouring elements whichever way the source lies.
#version 460
#include "gemm/operands.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint operand = 0;
layout(constant_id = 1) const bool k_major = true;

ARRAY(3, writeonly, uint, 4, pairs)

const uint side = 32, threads = gl_WorkGroupSize.x;
shared uint square[side][side + 1];

void main() {
    uint across = (p.k + side - 1) / side, down = (line_count(operand) + side - 1) / side;
    uint strip = group_number() / across, left = group_number() % across * side;
    find_matrices(strip / down);
    for (uint i = gl_LocalInvocationID.x; i < side * side; i += threads) {
        uint line = k_major ? i / side : i % side, k = k_major ? i % side : i / side;
        square[line][k] = f32_to_f16(load_one(operand, strip % down * side + line, left + k, true));
    }
    barrier();
    for (uint i = 2 * gl_LocalInvocationID.x; i < side * side; i += 2 * threads) {
        uint line = i / side, k = i % side;
        index_t place = (index_t(strip) * side + line) * across * side + left + k;
        AT(pairs, place / 2) = square[line][k] | square[line][k + 1] << 16;
    }
}
