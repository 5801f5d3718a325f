// The first rung: a subgroup computes one matrix of results, on operands straight from memory.
// A matrix is loaded whole, so the host packs A and B: K-major, and padded with zeros.
#version 460
#include "coopmat/fragments.glsl"

#ifdef FAR
layout(buffer_reference, buffer_reference_align = 16) readonly buffer chunks_at {
    uvec4 items[];
};
#define CHUNKS(name, i) chunks_at(uint64_t(name##_at(i))).items, 0
#else
#define CHUNKS(name, i) name##_items, name##_at(i)
#endif

void main() {
    tile_t tile = find_tile(2 * M, 2 * N);
    find_matrices(tile.item);
    uint row = tile.row + gl_SubgroupID / 2 * M, column = tile.column + gl_SubgroupID % 2 * N;

    // Never true. The validation layer (1.4.341) overlooks coopMatLoad, and reports a false hazard
    // on an array that it sees no use of.
    if (p.m == 0)
        staged[0] = AT(a_chunks, 0).x + AT(b_chunks, 0).x;

    if (row >= p.m || column >= p.n)
        return;
    matrix_a a;
    matrix_b b;
    matrix_c accumulators = matrix_c(0);
    for (uint k = 0; k < p.k; k += K) {
        coopMatLoad(a, CHUNKS(a_chunks, place_of(0, row, k) / 8), uint(p.a.line_stride / 8), by_rows);
        coopMatLoad(b, CHUNKS(b_chunks, place_of(1, column, k) / 8), uint(p.b.line_stride / 8),
                    by_columns);
        accumulators = coopMatMulAdd(a, b, accumulators);
    }
    store_matrix(tile.item, row, column, accumulators);
}
