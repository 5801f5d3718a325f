// The first half of backward. A workgroup owns queries, as in forward, and computes their weights
// again from log_totals. With P for the weights, dO for out_grad and D for the row terms,
//
//   dS = P ∘ (dO · valuesᵀ − D)      query_grad = scale · dS · keys
#version 460
#define OWN_TILES 2
#define RESULTS 1
#include "attention/tiles.glsl"

float log_totals[thread_rows], row_terms[thread_rows];

// A row's term is Σ out · out_grad. Only that needs `out`, so it borrows the queries' tile.
void prepare_rows(block_t own) {
    load_own(0, matrix_of(p.outs, own.item, own.head, p.query_count), own.first);
    load_own(1, matrix_of(p.out_grad, own.item, own.head, p.query_count), own.first);
    barrier();
    EACH(i, thread_rows) {
        float sum = 0;
        EACH(j, thread_runs)
            sum += dot(own_tiles[0][row_at(i)][column_at(j)], own_tiles[1][row_at(i)][column_at(j)]);
        shares[row_at(i)][column_at(0)] = sum;
    }
    barrier();
    EACH(i, thread_rows) {
        int query = own.first + row_at(i);
        row_terms[i] = row_sum(i);
        log_totals[i] = INFINITY;
        if (query < p.query_count) {
            log_totals[i] = at_float(row_of(p.log_totals, own.item, own.head, query, 4)).item;
            if (column_at(0) == 0)
                at_float(row_of(p.row_terms, own.item, own.head, query, 4)).item = row_terms[i];
        }
    }
    load_own(0, matrix_of(p.queries, own.item, own.head, p.query_count), own.first);
}

void main() {
    block_t own = find_queries();
    matrix_t keys = matrix_of(p.keys, own.item, own.key_head, seen_length);
    matrix_t values = matrix_of(p.values, own.item, own.key_head, seen_length);
    prepare_rows(own);
    resume_sums();

    int first_key = p.first_step * step_rows;
    fetch(keys, values, first_key);
    for (; first_key < own.end; first_key += step_rows) {
        deliver();
        load_biases(false, own.item, own.head, own.first, first_key);
        barrier();
        if (first_key + step_rows < own.end)
            fetch(keys, values, first_key + step_rows);

        multiply_rows(0);
        multiply_rows(1);
        EACH(i, thread_rows) EACH(j, thread_columns) {
            float score = score_of(products[0][i][j], loaded_bias(i, j), own.first + row_at(i),
                                   first_key + column_at(j));
            pairs[0][row_at(i)][column_at(j)] =
                weight_of(score, log_totals[i]) * (products[1][i][j] - row_terms[i]);
        }
        barrier();
        add_weighted_rows(0, 0);
        barrier();
    }

    if (suspend_sums())
        return;
    matrix_t query_grad = matrix_of(p.query_grad, own.item, own.head, p.query_count);
    EACH(i, thread_rows) write_row(0, i, query_grad, own.first, p.scale);
}
