// Attention for a few queries. Each key is used so few times that tiles would gain nothing: the
// task is to keep many loads under way. So the keys are split into parts with a block each, and a
// second kernel merges the parts in a fixed order.
#include "attention/shapes.h"
#include "attention/tensors.cuh"

constexpr int warp = 32, rows = GR_DECODED_ROWS;

// The online softmax of one query over some of the keys, for one run of the head.
struct partial {
    float4 sums;
    float largest, total;

    __device__ void raise_to(float next) {
        float shrink = weight_of(largest, next);
        *this = {shrink * sums, next, shrink * total};
    }

    __device__ void add(float weight, float4 its_sums, float its_total) {
        add_scaled(sums, weight, its_sums);
        total = fmaf(weight, its_total, total);
    }
};

// A team of threads takes one key at a time, and each of them a run of four of its elements.
__device__ inline float team_sum(float value, int team) {
    for (int distance = 1; distance < warp; distance *= 2)
        if (distance < team)
            value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}

// The rows of a key head are the queries of the first head that shares it, then of the next.
struct part_block {
    int part, sample, key_head, first_row, row_count;

    __device__ part_block(const gr_gpu_attention &p) {
        int all_rows = p.heads / p.key_heads * p.query_count, tiles = (all_rows + rows - 1) / rows;
        int rest = blockIdx.x / tiles;
        first_row = blockIdx.x % tiles * rows;
        row_count = min(rows, all_rows - first_row);
        part = rest % p.parts;
        key_head = rest / p.parts % p.key_heads;
        sample = rest / p.parts / p.key_heads;
    }

    __device__ int query(const gr_gpu_attention &p, int row) const {
        return (first_row + row) % p.query_count;
    }

    __device__ matrix of_head(const gr_gpu_attention &p, const gr_gpu_tensor &tensor, int row,
                              int columns) const {
        int head = key_head * (p.heads / p.key_heads) + (first_row + row) / p.query_count;
        return matrix(tensor, sample, head, p.query_count, columns);
    }
};

// The first team merges what all teams found for one row, and writes it.
__device__ inline void write_part(const gr_gpu_attention &p, const part_block &own, int row,
                                  partial mine, int team) {
    __shared__ float4 sums[GR_ATTENTION_THREADS];
    __shared__ float largest[GR_ATTENTION_THREADS], totals[GR_ATTENTION_THREADS];
    sums[threadIdx.x] = mine.sums;
    largest[threadIdx.x] = mine.largest;
    totals[threadIdx.x] = mine.total;
    __syncthreads();
    if (threadIdx.x < team) {
#pragma unroll 1
        for (int other = threadIdx.x + team; other < GR_ATTENTION_THREADS; other += team) {
            mine.raise_to(fmaxf(mine.largest, largest[other]));
            mine.add(weight_of(largest[other], mine.largest), sums[other], totals[other]);
        }
        int query = own.query(p, row), runs = p.head_size / 4;
        float4 *part_sums = (float4 *)&own.of_head(p, p.part_sums, row, 0).at(query);
        float2 *statistics = (float2 *)&own.of_head(p, p.part_statistics, row, 0).at(query);
        if (threadIdx.x < runs)
            part_sums[own.part * runs + threadIdx.x] = mine.sums;
        if (threadIdx.x == 0)
            statistics[own.part] = {mine.largest, mine.total};
    }
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(GR_ATTENTION_THREADS, 2)
    attention_parts(gr_gpu_attention p) {
    part_block own(p);
    horizon seen(p, own.sample);
    int start = own.part * p.part_length, end = min(start + p.part_length, seen.length);
    if (start >= end)
        return; // the cache has not grown so far yet

    int team = p.head_size > 64 ? 32 : p.head_size > 32 ? 16 : 8;
    int teams = GR_ATTENTION_THREADS / team, column = threadIdx.x % team * 4;
    matrix keys(p.keys, own.sample, own.key_head, end, p.head_size);
    matrix values(p.values, own.sample, own.key_head, end, p.head_size);
    float4 queries[rows];
    partial found[rows];
#pragma unroll
    for (int row = 0; row < rows; row++) {
        matrix source = own.of_head(p, p.queries, row, row < own.row_count ? p.head_size : 0);
        queries[row] = source.widen(source.fetch(own.query(p, row), column));
        found[row] = {{}, -INFINITY, 0};
    }

    for (; start < end; start += GR_KEYS_AT_ONCE * teams) {
        int first_key = start + threadIdx.x / team;
        uint4 key_bits[GR_KEYS_AT_ONCE], value_bits[GR_KEYS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < GR_KEYS_AT_ONCE; i++) {
            key_bits[i] = keys.fetch(first_key + i * teams, column);
            value_bits[i] = values.fetch(first_key + i * teams, column);
        }
#pragma unroll
        for (int row = 0; row < rows; row++) {
            if (row >= own.row_count)
                break;
            int query = own.query(p, row);
            matrix mask = own.of_head(p, p.mask, row, p.mask.address ? end : 0);
            float scores[GR_KEYS_AT_ONCE], next = found[row].largest;
#pragma unroll
            for (int i = 0; i < GR_KEYS_AT_ONCE; i++) {
                int key = first_key + i * teams;
                float product = 0;
                add_dot(product, queries[row], keys.widen(key_bits[i]));
                scores[i] = seen.score(team_sum(product, team), p.scale, bias_at(mask, query, key),
                                       query, key);
                next = fmaxf(next, scores[i]);
            }
            found[row].raise_to(next);
#pragma unroll
            for (int i = 0; i < GR_KEYS_AT_ONCE; i++)
                found[row].add(weight_of(scores[i], next), values.widen(value_bits[i]), 1);
        }
    }

#pragma unroll
    for (int row = 0; row < rows; row++)
        if (row < own.row_count)
            write_part(p, own, row, found[row], team);
}

// One warp for each query. It reads the statistics of 32 parts at a time, one in each lane.
extern "C" __global__ void __launch_bounds__(warp) attention_merge(gr_gpu_attention p) {
    int query = blockIdx.x % p.query_count, head = blockIdx.x / p.query_count % p.heads;
    int sample = blockIdx.x / p.query_count / p.heads;
    auto of_head = [&](const gr_gpu_tensor &tensor) {
        return matrix(tensor, sample, head, p.query_count, p.head_size);
    };
    const float4 *sums = (const float4 *)&of_head(p.part_sums).at(query);
    const float2 *statistics = (const float2 *)&of_head(p.part_statistics).at(query);
    int used = (horizon(p, sample).length + p.part_length - 1) / p.part_length;
    int lane = threadIdx.x, runs = p.head_size / 4;

    partial all = {{}, -INFINITY, 0};
    for (int first = 0; first < used; first += warp) {
        float2 mine = first + lane < used ? statistics[first + lane] : float2{-INFINITY, 0};
        float next = fmaxf(all.largest, mine.x);
        for (int distance = 1; distance < warp; distance *= 2)
            next = fmaxf(next, __shfl_xor_sync(0xffffffff, next, distance));
        all.raise_to(next);
        float weight = weight_of(mine.x, next);
#pragma unroll 4
        for (int i = 0; i < min(warp, used - first); i++)
            all.add(__shfl_sync(0xffffffff, weight, i),
                    lane < runs ? sums[(first + i) * runs + lane] : float4{},
                    __shfl_sync(0xffffffff, mine.y, i));
    }
    of_head(p.out).write(query, 4 * lane, inverse_of(all.total) * all.sums);
    if (lane == 0)
        write_log_total(of_head(p.log_totals), query, all.largest, all.total);
}
