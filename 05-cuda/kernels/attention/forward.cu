// FlashAttention. A block keeps a tile of queries in shared memory, and walks through the keys and
// values a tile at a time. A score lives only until its tile has been added to the sums.
#include "attention/tiles.cuh"

// The online softmax of one query: turns a step's scores into weights, and shrinks what was added
// up before if one of them is the largest so far. `total` is only this thread's share.
template <int count, int runs>
__device__ void weigh(float (&scores)[count], float &largest, float &total, float4 (&sums)[runs]) {
    float next = largest;
    for (int j = 0; j < count; j++)
        next = fmaxf(next, scores[j]);
    next = row_max(next);

    float shrink = weight_of(largest, next);
    largest = next;
    total *= shrink;
    for (int j = 0; j < runs; j++)
        sums[j] = shrink * sums[j];
#pragma unroll
    for (int j = 0; j < count; j++) {
        scores[j] = weight_of(scores[j], largest);
        total += scores[j];
    }
}

template <int width> __device__ void forward(const gr_gpu_attention &p) {
    constexpr int rows = GR_OWN_ROWS(width, false), step = GR_STEP_ROWS(width);
    struct layout {
        tile<rows, width> queries;
        tile<step, width> keys, values;
        pair_tile<rows, step> pairs;
    } &shared = shared_memory<layout>();

    query_block own(p, rows);
    horizon seen(p, own.sample);
    matrix queries(p.queries, own.sample, own.head, p.query_count, p.head_size);
    matrix keys(p.keys, own.sample, own.key_head, seen.length, p.head_size);
    matrix values(p.values, own.sample, own.key_head, seen.length, p.head_size);
    matrix mask(p.mask, own.sample, own.head, p.query_count, seen.length);
    load_tile(shared.queries, queries, own.first);

    row_share<rows, width> sums = {};
    float largest[rows / down], totals[rows / down] = {};
    for (int i = 0; i < rows / down; i++)
        largest[i] = -INFINITY;

    int end = seen.keys_of(min(own.first + rows, p.query_count) - 1);
    tile_loader<step, width> next_keys, next_values;
    next_keys.fetch(keys, 0);
    next_values.fetch(values, 0);
    for (int first_key = 0; first_key < end; first_key += step) {
        next_keys.deliver(keys, shared.keys);
        next_values.deliver(values, shared.values);
        load_biases<step>(shared.pairs.by_own_row, mask, own.first, first_key);
        __syncthreads();
        if (first_key + step < end) { // these loads are under way while the block multiplies
            next_keys.fetch(keys, first_key + step);
            next_values.fetch(values, first_key + step);
        }

        pair_share<rows, step> scores;
        multiply_rows(scores, shared.queries, shared.keys, p.head_size);
        score_keys(scores, p, seen, shared.pairs, own.first, first_key);
#pragma unroll
        for (int i = 0; i < rows / down; i++)
            weigh(scores[i], largest[i], totals[i], sums[i]);
        add_weighted_rows(sums, scores, shared.values, shared.pairs);
        __syncthreads();
    }

    matrix out(p.out, own.sample, own.head, p.query_count, p.head_size);
    matrix log_totals(p.log_totals, own.sample, own.head, p.query_count, 1);
#pragma unroll
    for (int i = 0; i < rows / down; i++) {
        int query = own.first + thread_y() + down * i;
        float total = row_sum(totals[i]);
        write_row(out, query, inverse_of(total), sums[i]);
        if (thread_x() == 0 && query < p.query_count)
            write_log_total(log_totals, query, largest[i], total);
    }
}

KERNELS(forward)
