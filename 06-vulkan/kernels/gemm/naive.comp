// One thread for each element of C. Neighbours in x are neighbours in a row, so B's loads coalesce.
#version 460
#include "gemm/dense.glsl"

const uint side = 16;
layout(local_size_x = side, local_size_y = side) in;

void main() {
    tile_t tile = find_tile(side, side);
    uint row = tile.row + gl_LocalInvocationID.y, column = tile.column + gl_LocalInvocationID.x;

    float sum = 0;
    for (uint k = 0; k < p.k; k++)
        sum += load_a(row, k) * load_b(k, column);
    store(row, column, sum);
}
