// Products with only a few rows, as in decoding a token. Each element of B is used just that few
// times, so tiles gain nothing: the task is to stream B once, with neighbouring threads side by
// side.
#version 460
#include "gemm/operands.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const bool b_k_major = true;
layout(constant_id = 1) const bool converts = false;

// A workgroup takes some columns, and several threads share out the terms of each.
const uint most_rows = 4, threads = 128;
const uint columns = b_k_major ? 4 : 16, sharers = threads / columns;

shared vec4 parts[columns][sharers];

void main() {
    tile_t tile = find_tile(most_rows, columns);
    find_matrices(tile.item);
    uint i = gl_LocalInvocationID.x;
    uint x = b_k_major ? i / sharers : i % columns, sharer = b_k_major ? i % sharers : i / columns;

    vec4 accumulators = vec4(0);
    for (uint k = sharer; k < p.k; k += sharers) {
        float b = load_one(1, tile.column + x, k, converts);
        [[unroll]] for (uint row = 0; row < most_rows; row++)
            accumulators[row] = fma(load_one(0, row, k, converts), b, accumulators[row]);
    }
    parts[x][sharer] = accumulators;
    barrier();

    if (sharer < most_rows) { // each of these finishes one row
        precise float sum = 0; // or a driver may add in another order when there is an epilogue
        for (uint part = 0; part < sharers; part++)
            sum += parts[x][part][sharer];
        store_one(tile.item, sharer, tile.column + x, sum);
    }
}
