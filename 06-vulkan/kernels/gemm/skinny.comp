// Products with only a few rows, as in decoding a token. Each element of B is used just that few
// times, so tiles gain nothing: the task is to stream B once, with neighbouring threads side by
// side.
#version 460
#include "gemm/operands.glsl"
#include "gemm/weight_operand.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const bool b_k_major = true;
layout(constant_id = 1) const bool converts = false;
layout(constant_id = 2) const bool a_has_vectors = false; // in aligned runs of four along k

ARRAY(0, readonly, vec4, 16, a_vectors)

// A workgroup takes some columns, and several threads share out the terms of each.
const uint most_rows = 4, threads = 128;
const uint columns = b_k_major ? 4 : 16, sharers = threads / columns;

shared vec4 parts[columns][sharers];

// One thread's share of a column's sums, one for each row.
vec4 add_terms(uint column, uint sharer) {
    vec4 accumulators = vec4(0);
    for (uint k = sharer; k < p.k; k += sharers) {
        float b = load_one(1, column, k, converts);
        [[unroll]] for (uint row = 0; row < most_rows; row++)
            accumulators[row] = fma(load_one(0, row, k, converts), b, accumulators[row]);
    }
    return accumulators;
}

// The same for a B that has a format, where four neighbours share the work of decoding.
vec4 add_weighted_terms(uint column, uint sharer) {
    precise vec4 accumulators = vec4(0);
    for (uint k = 4 * sharer; k < p.k; k += 4 * sharers) {
        vec4 b = load_weights(column, k);
        [[unroll]] for (uint row = 0; row < most_rows; row++) {
            if (row >= p.m)
                continue;
            vec4 a;
            if (a_has_vectors)
                a = AT(a_vectors, place_of(0, row, k) / 4);
            else
                [[unroll]] for (uint i = 0; i < 4; i++)
                    a[i] = load_one(0, row, k + i, false);
            [[unroll]] for (uint i = 0; i < 4; i++)
                accumulators[row] = fma(a[i], b[i], accumulators[row]);
        }
    }
    return accumulators;
}

void main() {
    tile_t tile = find_tile(most_rows, columns);
    find_matrices(tile.item);
    uint i = gl_LocalInvocationID.x;
    uint x = b_k_major ? i / sharers : i % columns, sharer = b_k_major ? i % sharers : i / columns;

    parts[x][sharer] = b_format == PLAIN ? add_terms(tile.column + x, sharer)
                                         : add_weighted_terms(tile.column + x, sharer);
    barrier();

    if (sharer < most_rows) { // each of these finishes one row
        precise float sum = 0; // or a driver may add in another order when there is an epilogue
        for (uint part = 0; part < sharers; part++)
            sum += parts[x][part][sharer];
        store_one(tile.item, sharer, tile.column + x, sum);
    }
}
