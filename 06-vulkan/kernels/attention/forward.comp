// FlashAttention. A workgroup keeps a tile of queries in shared memory, and walks through the keys
// and values a tile at a time. A score lives only until its tile has been added to the sums.
#version 460
#include "attention/softmax.glsl"

void main() {
    block_t own = find_queries();
    matrix_t keys = matrix_of(p.keys, own.item, own.key_head, seen_length);
    matrix_t values = matrix_of(p.values, own.item, own.key_head, seen_length);
    load_own(0, matrix_of(p.queries, own.item, own.head, p.query_count), own.first);
    resume_sums();
    EACH(i, thread_rows) {
        vec2 before = p.first_step == 0 ? vec2(-INFINITY, 0) : carried(carried_sums + i).item.xy;
        largest[i] = before.x;
        totals[i] = before.y;
    }

    int first_key = p.first_step * step_rows;
    fetch(keys, values, first_key);
    for (; first_key < own.end; first_key += step_rows) {
        deliver();
        load_biases(false, own.item, own.head, own.first, first_key);
        barrier();
        if (first_key + step_rows < own.end) // these loads are under way during the products
            fetch(keys, values, first_key + step_rows);

        multiply_rows(0);
        EACH(i, thread_rows) EACH(j, thread_columns)
            products[0][i][j] = score_of(products[0][i][j], loaded_bias(i, j), own.first + row_at(i),
                                         first_key + column_at(j));
        advance();
    }

    if (suspend_sums()) {
        EACH(i, thread_rows) carried(carried_sums + i).item = vec4(largest[i], totals[i], 0, 0);
        return;
    }
    add_up_totals();
    matrix_t outs = matrix_of(p.outs, own.item, own.head, p.query_count);
    EACH(i, thread_rows) {
        write_row(0, i, outs, own.first, inverse_of(totals[i]));
        if (column_at(0) == 0 && own.first + row_at(i) < p.query_count)
            write_log_total(own.item, own.head, own.first + row_at(i), largest[i], totals[i]);
    }
}
