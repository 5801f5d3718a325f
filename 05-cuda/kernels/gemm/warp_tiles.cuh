// The top rung: warp tiles, with double buffering.
//
// Each warp owns a compact patch of the block's tile, so that its 32 threads read only a few
// distinct numbers from shared memory, which serves them by broadcast. And there are two sets of
// tiles: while the block multiplies one, the next is on its way from global memory.
//
// The host has made sure that each operand can be read in aligned runs of four, along its lines or
// along k, and that such a run never reaches past the operand's memory.
#pragma once

#include "gemm/product.cuh"
#include "gemm/tiles.h"

// In assembly, because the compiler now and then splits a plain store of a float4 into four.
__device__ inline void store_shared(float *target, float4 four) {
    asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(
                     (unsigned)__cvta_generic_to_shared(target)),
                 "f"(four.x), "f"(four.y), "f"(four.z), "f"(four.w)
                 : "memory");
}

// Brings tiles of one operand to shared memory, as tile[k][line], by way of registers.
template <int lines, int depth, int threads, bool k_major> struct tile_loader {
    // With 4 more floats in each row, the two halves of a transposing store use different banks.
    using tile = float[depth][lines + GR_TILE_PADDING];

    // Along k, a pair of threads takes one sector of a line. Otherwise a warp takes a row's worth.
    static constexpr int across = k_major ? 2 : lines / 4, down = threads / across;
    static constexpr int runs = lines * depth / 4 / threads;
    static constexpr int line_passes = k_major ? lines / down : 1;
    static_assert(runs >= 1 && line_passes >= 1 && runs % line_passes == 0);

    const float *sources[line_passes];
    int64_t depth_stride;
    float4 held[runs];

    __device__ static int line_of(int run) {
        return k_major ? threadIdx.x / across + run % line_passes * down : threadIdx.x % across * 4;
    }

    __device__ static int first_k() {
        return k_major ? threadIdx.x % across * 4 : threadIdx.x / across;
    }

    __device__ static constexpr int k_step(int run) {
        return k_major ? run / line_passes * 8 : run * down;
    }

    // A line past the edge reads line 0 instead. Its results are never stored, and the loop is
    // spared a test.
    __device__ tile_loader(const gr_cuda_product &p, const gr_cuda_operand &x, unsigned item,
                           int64_t first_line, int64_t line_count)
        : depth_stride(k_major ? 1 : x.depth_stride) {
        int64_t offset = batch_offset(p.batch, x.batch_strides, item);
#pragma unroll
        for (int pass = 0; pass < line_passes; pass++) {
            int64_t line = first_line + line_of(pass);
            sources[pass] = x.start + offset + (line < line_count ? line : 0) * x.line_stride +
                            first_k() * depth_stride;
        }
    }

    // Starts the loads of the next tile. Only `k_left` of its depth exists, and the rest is zero.
    __device__ void fetch(int k_left) {
#pragma unroll
        for (int run = 0; run < runs; run++) {
            const float *source = sources[run % line_passes] + k_step(run) * depth_stride;
            held[run] = first_k() + k_step(run) < k_left ? __ldg((const float4 *)source) : float4{};
        }
#pragma unroll
        for (int pass = 0; pass < line_passes; pass++)
            sources[pass] += depth * depth_stride;
    }

    __device__ void deliver(tile &to) const {
        deliver(held, to);
    }

    __device__ static void deliver(const float4 (&held)[runs], tile &to) {
#pragma unroll
        for (int run = 0; run < runs; run++) {
            int line = line_of(run), k = first_k() + k_step(run);
            if (k_major) {
                to[k][line] = held[run].x;
                to[k + 1][line] = held[run].y;
                to[k + 2][line] = held[run].z;
                to[k + 3][line] = held[run].w;
            } else {
                store_shared(&to[k][line], held[run]);
            }
        }
    }
};

// Reads a thread's share of one row of a tile: runs of four, `spacing` apart.
template <int count, int spacing>
__device__ inline void read_fragment(float (&to)[count], const float *from) {
#pragma unroll
    for (int i = 0; i < count; i += 4)
        *(float4 *)&to[i] = *(const float4 *)(from + i / 4 * spacing);
}

// To and fro along the rows, so that each multiplication shares an operand with the one before it,
// which the hardware then need not fetch from the registers again.
template <int rows, int columns>
__device__ inline void add_outer_product(float (&accumulators)[rows][columns],
                                         const float (&a)[rows], const float (&b)[columns]) {
#pragma unroll
    for (int i = 0; i < rows; i++) {
#pragma unroll
        for (int step = 0; step < columns; step++) {
            int j = i % 2 ? columns - 1 - step : step;
            accumulators[i][j] += a[i] * b[j];
        }
    }
}

// The two sizes of tile.
struct large {
    static constexpr int rows = GR_LARGE_ROWS, columns = GR_LARGE_COLUMNS, depth = GR_LARGE_DEPTH;
    static constexpr int threads = GR_LARGE_THREADS, blocks_at_once = 2;
    static constexpr int thread_rows = 16, thread_columns = 8, lanes_down = 4;
};

struct small {
    static constexpr int rows = GR_SMALL_ROWS, columns = GR_SMALL_COLUMNS, depth = GR_SMALL_DEPTH;
    static constexpr int threads = GR_SMALL_THREADS, blocks_at_once = 3;
    static constexpr int thread_rows = 8, thread_columns = 4, lanes_down = 4;
};

template <typename shape, bool a_k_major, bool b_k_major,
          typename b_loader = tile_loader<shape::columns, shape::depth, shape::threads, b_k_major>>
__device__ inline void multiply_tile(const gr_cuda_product &p) {
    constexpr int depth = shape::depth, rows = shape::thread_rows, columns = shape::thread_columns;
    // A warp is lanes_down × lanes_across threads, each with runs of four in both directions.
    constexpr int lanes_down = shape::lanes_down, lanes_across = 32 / lanes_down;
    constexpr int warps_across = shape::columns / (lanes_across * columns);
    using a_loader = tile_loader<shape::rows, depth, shape::threads, a_k_major>;
    extern __shared__ float4 shared[];
    auto *a_tiles = (typename a_loader::tile *)shared;
    auto *b_tiles = (typename b_loader::tile *)(a_tiles + 2);

    unsigned down = (p.m + shape::rows - 1) / shape::rows;
    unsigned across = (p.n + shape::columns - 1) / shape::columns;
    unsigned item = blockIdx.x / (down * across), place = blockIdx.x % (down * across);
    int64_t first_row = (int64_t)(place / across) * shape::rows;
    int64_t first_column = (int64_t)(place % across) * shape::columns;
    a_loader a_next(p, p.a, item, first_row, p.m);
    b_loader b_next(p, p.b, item, first_column, p.n);

    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    int y = warp / warps_across * lanes_down * rows + lane / lanes_across * 4;
    int x = warp % warps_across * lanes_across * columns + lane % lanes_across * 4;

    float accumulators[rows][columns] = {};
    __align__(16) float a[2][rows], b[2][columns];
    int k_left = p.k, now = 0;
    a_next.fetch(k_left);
    b_next.fetch(k_left);
    a_next.deliver(a_tiles[0]);
    b_next.deliver(b_tiles[0]);
    __syncthreads();
    read_fragment<rows, 4 * lanes_down>(a[0], &a_tiles[0][0][y]);
    read_fragment<columns, 4 * lanes_across>(b[0], &b_tiles[0][0][x]);

    do {
        k_left -= depth;
        a_next.fetch(k_left);
        b_next.fetch(k_left);
#pragma unroll
        for (int k = 0; k < depth; k++) {
            if (k == depth - 1) {
                // One barrier is enough: the tiles written here were last read before the last one.
                now ^= 1;
                a_next.deliver(a_tiles[now]);
                b_next.deliver(b_tiles[now]);
                __syncthreads();
            }
            // The registers are double-buffered too: read step k + 1, then multiply step k.
            int next = (k + 1) % depth;
            read_fragment<rows, 4 * lanes_down>(a[next % 2], &a_tiles[now][next][y]);
            read_fragment<columns, 4 * lanes_across>(b[next % 2], &b_tiles[now][next][x]);
            add_outer_product(accumulators, a[k % 2], b[k % 2]);
        }
    } while (k_left > 0);

    output c(p, item);
    auto row_of = [&](int i) { return first_row + y + i / 4 * 4 * lanes_down + i % 4; };
    auto column_of = [&](int j) { return first_column + x + j * lanes_across; };
    if (c.is_plain()) {
#pragma unroll
        for (int i = 0; i < rows; i++)
#pragma unroll
            for (int j = 0; j < columns; j += 4)
                c.store_plain(row_of(i), column_of(j), &accumulators[i][j]);
        return;
    }
#pragma unroll 1
    for (int i = 0; i < rows; i++) {
#pragma unroll
        for (int j = 0; j < columns; j += 4)
            c.store_four(row_of(i), column_of(j), &accumulators[0][j]);
        drop_first<columns>(accumulators);
    }
}
