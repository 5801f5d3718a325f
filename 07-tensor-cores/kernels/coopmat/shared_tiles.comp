// The workgroup loads tiles into shared memory once, and each subgroup uses every matrix several
// times. The next tiles wait in registers meanwhile.
#version 460
#include "coopmat/fragments.glsl"

layout(constant_id = 4) const uint side = 4; // a subgroup has side × side matrices of results

const uint depth = 32, chunks = depth / 8;
const uint pitch = chunks + 1; // the spare chunk spreads the lines over the banks
const uint rows = 2 * side * M, columns = 2 * side * N;
const uint threads = gl_WorkGroupSize.x, total = (rows + columns) * chunks;
const uint share = (total + threads - 1) / threads;

shared uvec4 tiles[(rows + columns) * pitch]; // A's lines, and then B's
uvec4 held[share];

void fetch(tile_t tile, uint start) {
    [[unroll]] for (uint i = 0; i < share; i++) {
        uint number = i * threads + gl_LocalInvocationID.x, line = number / chunks;
        uint k = start + number % chunks * 8, row = tile.row + line, column = tile.column + line - rows;
        held[i] = uvec4(0);
        if (k < p.k && line < rows && row < p.m)
            held[i] = AT(a_chunks, place_of(0, row, k) / 8);
        if (k < p.k && line >= rows && number < total && column < p.n)
            held[i] = AT(b_chunks, place_of(1, column, k) / 8);
    }
}

void deliver() {
    [[unroll]] for (uint i = 0; i < share; i++) {
        uint number = i * threads + gl_LocalInvocationID.x;
        if (number < total)
            tiles[number / chunks * pitch + number % chunks] = held[i];
    }
}

void main() {
    tile_t tile = find_tile(rows, columns);
    find_matrices(tile.item);
    uint row = gl_SubgroupID / 2 * side * M, column = gl_SubgroupID % 2 * side * N;

    matrix_c sums[side * side];
    [[unroll]] for (uint i = 0; i < side * side; i++)
        sums[i] = matrix_c(0);

    fetch(tile, 0);
    for (uint start = 0; start < p.k; start += depth) {
        deliver();
        barrier();
        fetch(tile, start + depth);
        [[unroll]] for (uint chunk = 0; chunk < chunks; chunk += K / 8) {
            matrix_a a;
            matrix_b b[side];
            [[unroll]] for (uint j = 0; j < side; j++)
                coopMatLoad(b[j], tiles, (rows + column + j * N) * pitch + chunk, pitch, by_columns);
            [[unroll]] for (uint i = 0; i < side; i++) {
                coopMatLoad(a, tiles, (row + i * M) * pitch + chunk, pitch, by_rows);
                [[unroll]] for (uint j = 0; j < side; j++)
                    sums[i * side + j] = coopMatMulAdd(a, b[j], sums[i * side + j]);
            }
        }
        barrier();
    }

    [[unroll]] for (uint i = 0; i < side * side; i++)
        store_matrix(tile.item, tile.row + row + i / side * M, tile.column + column + i % side * N,
                     sums[i]);
}
