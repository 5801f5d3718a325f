// The second shader of a split k: it adds the parts' sums in order, and stores them as any GEMM
// would. gpu/split.h says how its product is laid out.
#version 460
#include "gemm/operands.glsl"

layout(local_size_x = 128) in;

void main() {
    tile_t tile = find_tile(1, gl_WorkGroupSize.x);
    find_matrices(tile.item);
    uint column = tile.column + gl_LocalInvocationID.x;
    if (column >= p.n)
        return;
    precise float sum = 0; // or a driver may add in another order when there is an epilogue
    for (uint part = 0; part < p.k; part++)
        sum += AT(a_floats, place_of(0, tile.row, part) + column);
    store_one(tile.item, tile.row, column, sum);
}
