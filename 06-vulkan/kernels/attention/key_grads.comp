// The second half of backward, with the roles swapped. A workgroup owns keys, and walks through
// every query that may see them, so nobody else adds to its sums. In the terms of query_grads.comp,
//
//   key_grad = scale · dSᵀ · queries      value_grad = Pᵀ · dO
#version 460
#define OWN_TILES 2
#define RESULTS 2
#include "attention/tiles.glsl"

// The steps go through each head that shares the keys, `head_steps` for each. Under the causal rule,
// a head's first `hidden_steps` see none of these keys.
int item, first_head, head_steps, hidden_steps;

int next_visible(int number) {
    return number + max(0, hidden_steps - number % head_steps);
}

void fetch_step(int number) {
    int head = first_head + number / head_steps;
    fetch(matrix_of(p.queries, item, head, p.query_count),
          matrix_of(p.out_grad, item, head, p.query_count), number % head_steps * step_rows);
}

// Makes pairs[0] the scores' gradients, and pairs[1] the weights.
void weigh(int head, int first_query, int first_key) {
    EACH(j, thread_columns) {
        int query = first_query + column_at(j);
        float log_total = INFINITY, row_term = 0;
        if (query < p.query_count) {
            log_total = at_float(row_of(p.log_totals, item, head, query, 4)).item;
            row_term = at_float(row_of(p.row_terms, item, head, query, 4)).item;
        }
        EACH(i, thread_rows) {
            float score = score_of(products[0][i][j], loaded_bias(i, j), query, first_key + row_at(i));
            float weight = weight_of(score, log_total);
            pairs[0][row_at(i)][column_at(j)] = weight * (products[1][i][j] - row_term);
            pairs[1][row_at(i)][column_at(j)] = weight;
        }
    }
}

void main() {
    int all_heads = p.batch * p.key_heads, group = int(group_number());
    int key_head = group % p.key_heads, first_key = group / all_heads * rows;
    item = group % all_heads / p.key_heads;
    find_horizon(item);
    first_head = key_head * (p.heads / p.key_heads);
    head_steps = (p.query_count + step_rows - 1) / step_rows;
    hidden_steps = max(0, first_key - lead) / step_rows;
    load_own(0, matrix_of(p.keys, item, key_head, seen_length), first_key);
    load_own(1, matrix_of(p.values, item, key_head, seen_length), first_key);
    resume_sums();

    int end = first_key < seen_length && hidden_steps < head_steps ? p.last_step : 0;
    int number = next_visible(p.first_step);
    if (number < end)
        fetch_step(number);
    while (number < end) {
        int head = first_head + number / head_steps, first_query = number % head_steps * step_rows;
        deliver();
        load_biases(true, item, head, first_query, first_key);
        barrier();
        multiply_rows(0);
        multiply_rows(1);
        weigh(head, first_query, first_key);
        barrier();

        number = next_visible(number + 1);
        if (number < end)
            fetch_step(number);
        add_weighted_rows(0, 0);
        add_weighted_rows(1, 1);
        barrier();
    }

    if (suspend_sums())
        return;
    EACH(i, thread_rows) {
        write_row(0, i, matrix_of(p.key_grad, item, key_head, p.key_count), first_key, p.scale);
        write_row(1, i, matrix_of(p.value_grad, item, key_head, p.key_count), first_key, 1);
    }
}
