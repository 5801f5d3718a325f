// The workgroup copies a tile of A and one of B to shared memory, where each element is used 16 times.
#version 460
#include "gemm/dense.glsl"

const uint side = 16;
layout(local_size_x = side, local_size_y = side) in;

shared float a_tile[side][side], b_tile[side][side];

void main() {
    tile_t tile = find_tile(side, side);
    uint y = gl_LocalInvocationID.y, x = gl_LocalInvocationID.x;
    uint row = tile.row + y, column = tile.column + x;

    float sum = 0;
    for (uint start = 0; start < p.k; start += side) {
        a_tile[y][x] = load_a(row, start + x);
        b_tile[y][x] = load_b(start + y, column);
        barrier(); // no one reads before all have written

        [[unroll]] for (uint k = 0; k < side; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(); // no one writes the next tiles before all have read these
    }
    store(row, column, sum);
}
