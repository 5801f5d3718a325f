// The top rung. Each thread keeps a patch of C in registers, and everything moves four floats at a
// time. It keeps the two sets of tiles of the rung below.
//
// The sizes and the operands' layouts are specialization constants: the driver compiles a pipeline
// for each choice, in which they are as good as literals.
#version 460
#include "gemm/operands.glsl"
#include "gemm/weight_operand.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint side = 32;          // of the workgroup's tile of C
layout(constant_id = 2) const uint thread_rows = 4;    // of each thread's patch
layout(constant_id = 3) const uint thread_columns = 4;
layout(constant_id = 4) const bool a_k_major = true;   // which way neighbours in memory lie
layout(constant_id = 5) const bool b_k_major = false;
layout(constant_id = 6) const bool a_has_vectors = false; // it is plain f32, in aligned runs of four
layout(constant_id = 7) const bool b_has_vectors = false;
layout(constant_id = 8) const bool c_has_vectors = false;
layout(constant_id = 9) const bool converts = false;

ARRAY(0, readonly, vec4, 16, a_vectors)
ARRAY(1, readonly, vec4, 16, b_vectors)
ARRAY(2, , vec4, 16, c_vectors)
ARRAY(2, , uvec2, 8, c_half_vectors)

const uint depth = 8, threads = gl_WorkGroupSize.x;
const uint runs = side * depth / 4 / threads; // of four elements, that a thread copies of each tile

// Indexed [set][operand][k][line / 4]. The spare vector in each row avoids bank conflicts.
shared vec4 tiles[2][2][depth][side / 4 + 1];

bool k_major(uint operand) {
    return operand == 0 ? a_k_major : b_k_major;
}

// The line and the k in the tile at which one of this thread's runs starts.
uvec2 run_start(uint operand, uint run) {
    uint i = gl_LocalInvocationID.x + run * threads;
    return k_major(operand) ? uvec2(i / 2, i % 2 * 4) : uvec2(i % (side / 4) * 4, i / (side / 4));
}

vec4 load_run(uint operand, uint line, uint k) {
    vec4 four = vec4(0);
    if (operand == 1 && b_format != PLAIN) {
        four = load_weights(line, k);
    } else if (operand == 0 ? a_has_vectors : b_has_vectors) {
        index_t place = place_of(operand, line, k) / 4;
        if (line < line_count(operand) && k < p.k)
            four = operand == 0 ? AT(a_vectors, place) : AT(b_vectors, place);
    } else {
        [[unroll]] for (uint i = 0; i < 4; i++)
            four[i] = k_major(operand) ? load_one(operand, line, k + i, converts)
                                       : load_one(operand, line + i, k, converts);
    }
    return four;
}

vec4 held[2][runs];

// Starts the loads of the tiles that begin at `k`.
void fetch(tile_t tile, uint k) {
    [[unroll]] for (uint operand = 0; operand < 2; operand++) {
        [[unroll]] for (uint run = 0; run < runs; run++) {
            uvec2 at = run_start(operand, run) + uvec2(operand == 0 ? tile.row : tile.column, k);
            held[operand][run] = load_run(operand, at.x, at.y);
        }
    }
}

void deliver(uint set) {
    [[unroll]] for (uint operand = 0; operand < 2; operand++) {
        [[unroll]] for (uint run = 0; run < runs; run++) {
            uvec2 at = run_start(operand, run);
            if (k_major(operand)) {
                [[unroll]] for (uint i = 0; i < 4; i++)
                    tiles[set][operand][at.y + i][at.x / 4][at.x % 4] = held[operand][run][i];
            } else {
                tiles[set][operand][at.y][at.x / 4] = held[operand][run];
            }
        }
    }
}

vec4 load_c_vector(index_t place) {
    if (c_dtype == F32)
        return AT(c_vectors, place);
    uvec2 pairs = AT(c_half_vectors, place);
    return vec4(from_half(pairs.x & 0xFFFF), from_half(pairs.x >> 16), from_half(pairs.y & 0xFFFF),
                from_half(pairs.y >> 16));
}

void store_run(uint item, uint row, uint column, vec4 accumulators) {
    if (!c_has_vectors) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            store_one(item, row, column + i, accumulators[i]);
    } else if (row < p.m && column < p.n) {
        index_t place = (c_start + row * index_t(p.c.line_stride) + column) / 4;
        vec4 four = p.beta == 0 ? p.alpha * accumulators
                                : p.alpha * accumulators + p.beta * load_c_vector(place);
        [[unroll]] for (uint i = 0; i < 4; i++)
            four[i] = EPILOGUE(four[i], item, row, column + i);
        if (c_dtype == F32)
            AT(c_vectors, place) = four;
        else
            AT(c_half_vectors, place) = uvec2(to_half(four.x) | to_half(four.y) << 16,
                                              to_half(four.z) | to_half(four.w) << 16);
    }
}

void main() {
    tile_t tile = find_tile(side, side);
    find_matrices(tile.item);

    // Each 32 threads take a compact patch, 4 threads down and 8 across, so that they read the same
    // few vectors. That suits any subgroup size, and depends on none.
    uint team = gl_LocalInvocationID.x / 32, rank = gl_LocalInvocationID.x % 32;
    const uint teams_across = side / (8 * thread_columns);
    uint y = team / teams_across * thread_rows + rank / 8;
    uint x = team % teams_across * 2 * thread_columns + rank % 8;

    vec4 accumulators[thread_rows][thread_columns / 4];
    [[unroll]] for (uint i = 0; i < thread_rows; i++)
        [[unroll]] for (uint j = 0; j < thread_columns / 4; j++)
            accumulators[i][j] = vec4(0);

    fetch(tile, 0);
    for (uint start = 0, now = 0; start < p.k; start += depth, now ^= 1) {
        deliver(now);
        barrier();
        fetch(tile, start + depth);

        [[unroll]] for (uint k = 0; k < depth; k++) {
            vec4 a[thread_rows / 4], b[thread_columns / 4];
            [[unroll]] for (uint i = 0; i < thread_rows / 4; i++)
                a[i] = tiles[now][0][k][y + 4 * i];
            [[unroll]] for (uint j = 0; j < thread_columns / 4; j++)
                b[j] = tiles[now][1][k][x + 8 * j];
            [[unroll]] for (uint i = 0; i < thread_rows; i++)
                [[unroll]] for (uint j = 0; j < thread_columns / 4; j++)
                    accumulators[i][j] += a[i / 4][i % 4] * b[j];
        }
    }

    // A copy, so that the accumulators can be in registers even if the last loop is not unrolled.
    vec4 done[thread_rows][thread_columns / 4];
    [[unroll]] for (uint i = 0; i < thread_rows; i++)
        [[unroll]] for (uint j = 0; j < thread_columns / 4; j++)
            done[i][j] = accumulators[i][j];
    STORE_LOOP for (uint i = 0; i < thread_rows; i++)
        [[unroll]] for (uint j = 0; j < thread_columns / 4; j++)
            store_run(tile.item, tile.row + 4 * y + i / 4 * 16 + i % 4,
                      tile.column + 4 * x + 32 * j, done[i][j]);
}
