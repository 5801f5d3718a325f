// Two sets of tiles. The loads for the next are under way while this one is multiplied, and since no
// one writes the set that is being read, one barrier is enough.
#version 460
#include "gemm/dense.glsl"

const uint side = 16;
layout(local_size_x = side, local_size_y = side) in;

shared float a_tiles[2][side][side], b_tiles[2][side][side];

void main() {
    tile_t tile = find_tile(side, side);
    uint y = gl_LocalInvocationID.y, x = gl_LocalInvocationID.x;
    uint row = tile.row + y, column = tile.column + x;

    float sum = 0, next_a = load_a(row, x), next_b = load_b(y, column);
    for (uint start = 0, now = 0; start < p.k; start += side, now ^= 1) {
        a_tiles[now][y][x] = next_a;
        b_tiles[now][y][x] = next_b;
        barrier();

        next_a = load_a(row, start + side + x);
        next_b = load_b(start + side + y, column);
        [[unroll]] for (uint k = 0; k < side; k++)
            sum += a_tiles[now][y][k] * b_tiles[now][k][x];
    }
    store(row, column, sum);
}
