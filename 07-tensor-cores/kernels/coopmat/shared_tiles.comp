// The workgroup loads tiles into shared memory once, and each subgroup uses every matrix several
// times. The next tiles wait in registers meanwhile. A and B are read where they lie, either way
// round: a tile keeps its operand's layout, and coopMatLoad is told which that is.
#version 460
#include "coopmat/fragments.glsl"

layout(constant_id = 4) const uint side = 4; // a subgroup has side × side matrices of results
layout(constant_id = 5) const bool a_k_major = true;
layout(constant_id = 6) const bool b_k_major = true;

const uint depth = 32, rows = 2 * side * M, columns = 2 * side * N;
const uint threads = gl_WorkGroupSize.x;
const uint share = ((rows > columns ? rows : columns) * depth / 8 + threads - 1) / threads;

// In chunks. The spare one in each line spreads the lines over the banks.
const uint a_pitch = (a_k_major ? depth : rows) / 8 + 1;
const uint b_pitch = (b_k_major ? depth : columns) / 8 + 1;
const uint b_first = a_pitch * (a_k_major ? rows : depth);
shared uvec4 tiles[b_first + b_pitch * (b_k_major ? columns : depth)];

bool k_major(uint operand) {
    return operand == 0 ? a_k_major : b_k_major;
}

// The chunk that starts at this row of A or column of B, and this k, of a tile.
uint chunk_at(uint operand, uint line, uint k) {
    uint pitch = operand == 0 ? a_pitch : b_pitch;
    return operand * b_first + (k_major(operand) ? line * pitch + k / 8 : k * pitch + line / 8);
}

// Where in the tile one of this thread's chunks starts. False if it has no such chunk.
bool find_chunk(uint operand, uint i, out uint line, out uint k) {
    uint number = i * threads + gl_LocalInvocationID.x, lines = operand == 0 ? rows : columns;
    line = k_major(operand) ? number / (depth / 8) : number % (lines / 8) * 8;
    k = k_major(operand) ? number % (depth / 8) * 8 : number / (lines / 8);
    return number < lines * depth / 8;
}

// A matrix may end inside a chunk. What follows it is no part of the matrix, and may be NaN.
uvec4 load_chunk(uint operand, uint line, uint k) {
    uvec4 chunk = uvec4(0);
    if (line >= line_count(operand) || k >= p.k)
        return chunk;
    uint left = k_major(operand) ? p.k - k : line_count(operand) - line;
    index_t place = place_of(operand, line, k);
    if (left >= 8)
        return operand == 0 ? AT(a_chunks, place / 8) : AT(b_chunks, place / 8);
    [[dont_unroll]] for (uint i = 0; i < left; i++) {
        uint bits = operand == 0 ? uint(AT(a_halves, place + i)) : uint(AT(b_halves, place + i));
        chunk |= uvec4(equal(uvec4(i / 2), uvec4(0, 1, 2, 3))) * bits << i % 2 * 16;
    }
    return chunk;
}

uvec4 held[2][share];

void fetch(tile_t tile, uint start) {
    [[unroll]] for (uint operand = 0; operand < 2; operand++) {
        uint first = operand == 0 ? tile.row : tile.column, line, k;
        [[unroll]] for (uint i = 0; i < share; i++)
            if (find_chunk(operand, i, line, k))
                held[operand][i] = load_chunk(operand, first + line, start + k);
    }
}

void deliver() {
    [[unroll]] for (uint operand = 0; operand < 2; operand++) {
        uint line, k;
        [[unroll]] for (uint i = 0; i < share; i++)
            if (find_chunk(operand, i, line, k))
                tiles[chunk_at(operand, line, k)] = held[operand][i];
    }
}

matrix_a load_a(uint row, uint k) {
    matrix_a a;
    if (a_k_major)
        coopMatLoad(a, tiles, chunk_at(0, row, k), a_pitch, by_rows);
    else
        coopMatLoad(a, tiles, chunk_at(0, row, k), a_pitch, by_columns);
    return a;
}

matrix_b load_b(uint column, uint k) {
    matrix_b b;
    if (b_k_major)
        coopMatLoad(b, tiles, chunk_at(1, column, k), b_pitch, by_columns);
    else
        coopMatLoad(b, tiles, chunk_at(1, column, k), b_pitch, by_rows);
    return b;
}

void main() {
    tile_t tile = find_tile(rows, columns);
    find_matrices(tile.item);
    uint row = gl_SubgroupID / 2 * side * M, column = gl_SubgroupID % 2 * side * N;

    uint part = tile.item; // of a split k, which is the batch's first axis
    for (uint axis = 1; axis < p.batch_rank; axis++)
        part /= p.batch_sizes[axis];
    uint first = part * p.part_k, end = p.part_k == 0 ? p.k : min(first + p.part_k, p.k);

    matrix_c accumulators[side * side];
    [[unroll]] for (uint i = 0; i < side * side; i++)
        accumulators[i] = matrix_c(0);

    fetch(tile, first);
    for (uint start = first; start < end; start += depth) {
        deliver();
        barrier();
        fetch(tile, start + depth);
        [[unroll]] for (uint k = 0; k < depth; k += K) {
            matrix_b b[side];
            [[unroll]] for (uint j = 0; j < side; j++)
                b[j] = load_b(column + j * N, k);
            [[unroll]] for (uint i = 0; i < side; i++) {
                matrix_a a = load_a(row + i * M, k);
                [[unroll]] for (uint j = 0; j < side; j++)
                    accumulators[i * side + j] = coopMatMulAdd(a, b[j], accumulators[i * side + j]);
            }
        }
        barrier();
    }

    [[unroll]] for (uint i = 0; i < side * side; i++)
        store_matrix(tile.item, tile.row + row + i / side * M, tile.column + column + i % side * N,
                     accumulators[i]);
}
