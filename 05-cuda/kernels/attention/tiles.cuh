// What the tiled kernels are made of: copying tiles to shared memory, and two products of them.
//
// A block's threads stand 16 down and 8 across. Of any result, a thread has every 16th row, and
// every 8th column or run of four columns. The 8 threads that share a row are in one warp.
#pragma once

#include "attention/shapes.h"
#include "attention/tensors.cuh"

constexpr int across = 8, down = GR_ATTENTION_THREADS / across;

// Lanes 0 and 1 have one column, and lanes 0 and 2 one row. Shared memory serves a load of 16 bytes
// twice as fast where such pairs ask for the same address.
__device__ inline int thread_x() {
    return threadIdx.x / 2 % across;
}

__device__ inline int thread_y() {
    return threadIdx.x / (2 * across) * 2 + threadIdx.x % 2;
}

__device__ inline float row_max(float value) {
    for (int distance = 2; distance <= across; distance *= 2)
        value = fmaxf(value, __shfl_xor_sync(0xffffffff, value, distance));
    return value;
}

__device__ inline float row_sum(float value) {
    for (int distance = 2; distance <= across; distance *= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

// Rows of queries, keys, values or their gradients, as f32 in shared memory.
template <int rows, int width> struct tile { float4 runs[rows][(width + GR_ROW_PADDING) / 4]; };

// Brings such a tile from global memory, by way of registers.
template <int rows, int width> struct tile_loader {
    static constexpr int per_row = width / 4, rows_at_once = GR_ATTENTION_THREADS / per_row;
    uint4 held[rows / rows_at_once];

    __device__ void fetch(const matrix &source, int first_row) {
#pragma unroll
        for (int i = 0; i < rows / rows_at_once; i++)
            held[i] = source.fetch(first_row + i * rows_at_once + threadIdx.x / per_row,
                                   threadIdx.x % per_row * 4);
    }

    __device__ void deliver(const matrix &source, tile<rows, width> &target) const {
        for (int i = 0; i < rows / rows_at_once; i++)
            target.runs[i * rows_at_once + threadIdx.x / per_row][threadIdx.x % per_row] =
                source.widen(held[i]);
    }
};

template <int rows, int width>
__device__ void load_tile(tile<rows, width> &target, const matrix &source, int first_row) {
    tile_loader<rows, width> loader;
    loader.fetch(source, first_row);
    loader.deliver(source, target);
}

// The room in which a block's threads exchange a number for each pair of a query and a key: first
// the mask's, as they are read along the keys, and later the weights.
template <int rows, int step> union pair_tile {
    float by_own_row[rows][step + GR_WEIGHT_PADDING];
    float by_step_row[step][rows + GR_ROW_PADDING];
    float4 runs[rows][(step + GR_WEIGHT_PADDING) / 4];
};

template <int keys, int queries, int pitch>
__device__ void load_biases(float (&target)[queries][pitch], const matrix &mask, int first_query,
                            int first_key) {
    if (!mask.tensor.address)
        return;
#pragma unroll 2
    for (int i = threadIdx.x; i < queries * keys; i += GR_ATTENTION_THREADS) {
        // The rows go 0, 2, 1, 3, so that two short ones in one warp lie in different banks.
        int turn = i / keys, query = turn / 4 * 4 + turn % 2 * 2 + turn / 2 % 2, key = i % keys;
        target[query][key] = bias_at(mask, first_query + query, first_key + key);
    }
}

// A thread's share of a result with a number for each pair, and of one with a row for each own row.
template <int rows, int step> using pair_share = float[rows / down][step / across];
template <int rows, int width> using row_share = float4[rows / down][width / 4 / across];

// products = own · otherᵀ
template <int rows, int step, int width>
__device__ void multiply_rows(pair_share<rows, step> &products, const tile<rows, width> &own,
                              const tile<step, width> &other, int head_size) {
    for (int i = 0; i < rows / down; i++)
        for (int j = 0; j < step / across; j++)
            products[i][j] = 0;
#pragma unroll 1
    for (int start = 0; 4 * start < head_size; start += 4) {
#pragma unroll
        for (int run = start; run < start + 4; run++) {
            float4 a[rows / down];
            for (int i = 0; i < rows / down; i++)
                a[i] = own.runs[thread_y() + down * i][run];
#pragma unroll
            for (int j = 0; j < step / across; j++) {
                float4 b = other.runs[thread_x() + across * j][run];
                for (int i = 0; i < rows / down; i++)
                    add_dot(products[i][j], a[i], b);
            }
        }
    }
}

// sums += weights · other. A thread needs whole rows of the weights, and has an eighth of each. The
// rest is in its own warp, so the exchange needs no barrier for the block.
template <int rows, int step, int width>
__device__ void add_weighted_rows(row_share<rows, width> &sums,
                                  const pair_share<rows, step> &weights,
                                  const tile<step, width> &other, pair_tile<rows, step> &exchange) {
    __syncwarp();
    for (int i = 0; i < rows / down; i++)
        for (int j = 0; j < step / across; j++)
            exchange.by_own_row[thread_y() + down * i][thread_x() + across * j] = weights[i][j];
    __syncwarp();
#pragma unroll 2
    for (int run = 0; run < step / 4; run++) {
        float4 w[rows / down];
        for (int i = 0; i < rows / down; i++)
            w[i] = exchange.runs[thread_y() + down * i][run];
#pragma unroll
        for (int k = 0; k < 4; k++)
#pragma unroll
            for (int j = 0; j < width / 4 / across; j++) {
                float4 b = other.runs[4 * run + k][thread_x() + across * j];
                for (int i = 0; i < rows / down; i++)
                    add_scaled(sums[i][j], (&w[i].x)[k], b);
            }
    }
}

template <int runs>
__device__ void write_row(const matrix &target, int row, float factor, const float4 (&sums)[runs]) {
#pragma unroll
    for (int j = 0; j < runs; j++)
        target.write(row, 4 * (thread_x() + across * j), factor * sums[j]);
}

// A block that owns queries. Under the causal rule the last have most to do, so they start first.
struct query_block {
    int sample, head, key_head, first;

    __device__ query_block(const gr_gpu_attention &p, int rows) {
        unsigned all_heads = p.batch * p.heads;
        sample = blockIdx.x % all_heads / p.heads;
        head = blockIdx.x % all_heads % p.heads;
        key_head = head / (p.heads / p.key_heads);
        first = (gridDim.x - 1 - blockIdx.x) / all_heads * rows;
    }
};

// Turns the products of the block's queries with a step's keys into scores.
template <int rows, int step>
__device__ void score_keys(pair_share<rows, step> &scores, const gr_gpu_attention &p, horizon seen,
                           const pair_tile<rows, step> &biases, int first_query, int first_key) {
#pragma unroll
    for (int i = 0; i < rows / down; i++)
#pragma unroll
        for (int j = 0; j < step / across; j++) {
            int y = thread_y() + down * i, x = thread_x() + across * j;
            scores[i][j] =
                seen.score(scores[i][j], p.scale, p.mask.address ? biases.by_own_row[y][x] : 0,
                           first_query + y, first_key + x);
        }
}

template <typename layout> __device__ layout &shared_memory() {
    extern __shared__ float4 memory[];
    return *(layout *)memory;
}

// Defines a kernel for each width of tile.
#define KERNEL(name, width)                                               \
    extern "C" __global__ void __launch_bounds__(GR_ATTENTION_THREADS, 2) \
        attention_##name##_##width(gr_gpu_attention p) {                  \
        name<width>(p);                                                   \
    }
#define KERNELS(name) KERNEL(name, 32) KERNEL(name, 64) KERNEL(name, 128)
