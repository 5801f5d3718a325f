// The second half of backward, with the roles swapped. A block owns keys, and walks through every
// query that may see them, so nobody else adds to its sums. Its scores are the transpose of
// forward's. In the terms of query_grads.cu,
//
//   value_grad = Pᵀ · dO      key_grad = scale · dSᵀ · queries
#include "attention/tiles.cuh"

template <int rows, int step>
__device__ void score_queries(pair_share<rows, step> &scores, const gr_gpu_attention &p,
                              horizon seen, const pair_tile<rows, step> &biases, int first_query,
                              int first_key) {
#pragma unroll
    for (int i = 0; i < rows / down; i++)
#pragma unroll
        for (int j = 0; j < step / across; j++) {
            int y = thread_y() + down * i, x = thread_x() + across * j;
            scores[i][j] =
                seen.score(scores[i][j], p.scale, p.mask.address ? biases.by_step_row[x][y] : 0,
                           first_query + x, first_key + y);
        }
    if (p.mask.address)
        __syncthreads(); // another warp's weights will overwrite these biases
}

template <int width> __device__ void key_grads(const gr_gpu_attention &p) {
    constexpr int rows = GR_OWN_ROWS(width, true), step = GR_STEP_ROWS(width);
    struct layout {
        tile<rows, width> keys, values;
        tile<step, width> queries, out_grads;
        pair_tile<rows, step> pairs;
    } &shared = shared_memory<layout>();

    unsigned all_heads = p.batch * p.key_heads;
    int sample = blockIdx.x % all_heads / p.key_heads, key_head = blockIdx.x % p.key_heads;
    int first_key = blockIdx.x / all_heads * rows;
    horizon seen(p, sample);
    load_tile(shared.keys, matrix(p.keys, sample, key_head, seen.length, p.head_size), first_key);
    load_tile(shared.values, matrix(p.values, sample, key_head, seen.length, p.head_size),
              first_key);

    // The walk goes through each head that shares these keys, from the first query that sees one.
    int sharers = p.heads / p.key_heads, start = max(0, first_key - seen.lead) / step * step;
    int head = key_head * sharers, end_head = head + sharers, first_query = start;
    if (first_key >= seen.length || start >= p.query_count)
        end_head = head;
    auto of_head = [&](const gr_gpu_tensor &tensor) {
        return matrix(tensor, sample, head, p.query_count, p.head_size);
    };

    row_share<rows, width> key_sums = {}, value_sums = {};
    tile_loader<step, width> next_queries, next_grads;
    next_queries.fetch(of_head(p.queries), first_query);
    next_grads.fetch(of_head(p.out_grad), first_query);
    while (head < end_head) {
        next_queries.deliver(of_head(p.queries), shared.queries);
        next_grads.deliver(of_head(p.out_grad), shared.out_grads);
        load_biases<rows>(shared.pairs.by_step_row,
                          matrix(p.mask, sample, head, p.query_count, seen.length), first_query,
                          first_key);
        float log_totals[step / across], row_terms[step / across];
#pragma unroll
        for (int j = 0; j < step / across; j++) {
            int query = first_query + thread_x() + across * j;
            log_totals[j] = query < p.query_count ? of_head(p.log_totals).at(query) : INFINITY;
            row_terms[j] = query < p.query_count ? of_head(p.row_terms).at(query) : 0;
        }
        __syncthreads();

        pair_share<rows, step> weights, grads;
        multiply_rows(weights, shared.keys, shared.queries, p.head_size);
        score_queries(weights, p, seen, shared.pairs, first_query, first_key);
        multiply_rows(grads, shared.values, shared.out_grads, p.head_size);
#pragma unroll
        for (int i = 0; i < rows / down; i++)
#pragma unroll
            for (int j = 0; j < step / across; j++) {
                weights[i][j] = quick_exp(weights[i][j] - log_totals[j]);
                grads[i][j] = weights[i][j] * (grads[i][j] - row_terms[j]);
            }

        first_query += step;
        if (first_query >= p.query_count)
            first_query = start, head++;
        if (head < end_head) {
            next_queries.fetch(of_head(p.queries), first_query);
            next_grads.fetch(of_head(p.out_grad), first_query);
        }
        add_weighted_rows(value_sums, weights, shared.out_grads, shared.pairs);
        add_weighted_rows(key_sums, grads, shared.queries, shared.pairs);
        __syncthreads();
    }

    matrix key_grad(p.key_grad, sample, key_head, p.key_count, p.head_size);
    matrix value_grad(p.value_grad, sample, key_head, p.key_count, p.head_size);
#pragma unroll
    for (int i = 0; i < rows / down; i++) {
        write_row(key_grad, first_key + thread_y() + down * i, p.scale, key_sums[i]);
        write_row(value_grad, first_key + thread_y() + down * i, 1, value_sums[i]);
    }
}

KERNELS(key_grads)
