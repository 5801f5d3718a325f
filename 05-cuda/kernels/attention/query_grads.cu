// The first half of backward. A block owns queries, as in forward, and computes their weights again
// from log_totals. With P for the weights, dO for out_grad and D for the row terms,
//
//   dS = P ∘ (dO · valuesᵀ − D)      query_grad = scale · dS · keys
#include "attention/tiles.cuh"

// Σ out · out_grad along one of the thread's rows. Each row starts three runs further on than the
// last, which keeps neighbouring rows in different banks.
template <int rows, int width>
__device__ float row_term_of(const tile<rows, width> &out, const tile<rows, width> &grad, int row) {
    float sum = 0;
    int first = (thread_x() + 3 * row) % across;
    for (int j = 0; j < width / 4; j += across)
        add_dot(sum, out.runs[row][first + j], grad.runs[row][first + j]);
    return row_sum(sum);
}

template <int width> __device__ void query_grads(const gr_gpu_attention &p) {
    constexpr int rows = GR_OWN_ROWS(width, true), step = GR_STEP_ROWS(width);
    struct layout {
        tile<rows, width> queries, out_grads;
        tile<step, width> keys, values;
        pair_tile<rows, step> pairs;
    } &shared = shared_memory<layout>();

    query_block own(p, rows);
    horizon seen(p, own.sample);
    auto of_head = [&](const gr_gpu_tensor &tensor) {
        return matrix(tensor, own.sample, own.head, p.query_count, p.head_size);
    };
    matrix keys(p.keys, own.sample, own.key_head, seen.length, p.head_size);
    matrix values(p.values, own.sample, own.key_head, seen.length, p.head_size);
    matrix mask(p.mask, own.sample, own.head, p.query_count, seen.length);

    // `out` is needed only for the row terms, so it borrows the queries' tile.
    load_tile(shared.queries, of_head(p.out), own.first);
    load_tile(shared.out_grads, of_head(p.out_grad), own.first);
    __syncthreads();
    float log_totals[rows / down], row_terms[rows / down];
#pragma unroll
    for (int i = 0; i < rows / down; i++) {
        int row = thread_y() + down * i, query = own.first + row;
        row_terms[i] = row_term_of(shared.queries, shared.out_grads, row);
        log_totals[i] = query < p.query_count ? of_head(p.log_totals).at(query) : INFINITY;
        if (thread_x() == 0 && query < p.query_count)
            of_head(p.row_terms).at(query) = row_terms[i];
    }
    __syncthreads();
    load_tile(shared.queries, of_head(p.queries), own.first);

    row_share<rows, width> sums = {};
    int end = seen.keys_of(min(own.first + rows, p.query_count) - 1);
    tile_loader<step, width> next_keys, next_values;
    next_keys.fetch(keys, 0);
    next_values.fetch(values, 0);
    for (int first_key = 0; first_key < end; first_key += step) {
        next_keys.deliver(keys, shared.keys);
        next_values.deliver(values, shared.values);
        load_biases<step>(shared.pairs.by_own_row, mask, own.first, first_key);
        __syncthreads();
        if (first_key + step < end) {
            next_keys.fetch(keys, first_key + step);
            next_values.fetch(values, first_key + step);
        }

        pair_share<rows, step> scores, grads;
        multiply_rows(scores, shared.queries, shared.keys, p.head_size);
        score_keys(scores, p, seen, shared.pairs, own.first, first_key);
        multiply_rows(grads, shared.out_grads, shared.values, p.head_size);
        for (int i = 0; i < rows / down; i++)
            for (int j = 0; j < step / across; j++)
                grads[i][j] =
                    quick_exp(scores[i][j] - log_totals[i]) * (grads[i][j] - row_terms[i]);
        add_weighted_rows(sums, grads, shared.keys, shared.pairs);
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < rows / down; i++)
        write_row(of_head(p.query_grad), own.first + thread_y() + down * i, p.scale, sums[i]);
}

KERNELS(query_grads)
