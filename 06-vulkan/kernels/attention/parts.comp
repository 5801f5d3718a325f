// Attention for a few queries, over one part of the keys. The rows of a key head are the queries of
// the first head that shares it, then of the next, and each thread works on one of those rows.
#version 460
#include "attention/softmax.glsl"

void main() {
    int sharers = p.heads / p.key_heads, all_rows = sharers * p.query_count;
    int tiles = (all_rows + rows - 1) / rows, rest = int(group_number()) / tiles;
    int part = rest % p.parts, key_head = rest / p.parts % p.key_heads;
    int item = rest / p.parts / p.key_heads;
    find_horizon(item);
    int first_key = part * p.part_length, end = min(first_key + p.part_length, seen_length);
    if (first_key >= end)
        return; // the cache has not grown so far yet

    // A thread with no row of its own repeats the last, and writes nothing.
    int own_row = int(group_number()) % tiles * rows + row_at(0), row = min(own_row, all_rows - 1);
    int head = key_head * sharers + row / p.query_count, query = row % p.query_count;
    matrix_t queries = matrix_of(p.queries, item, head, p.query_count);
    matrix_t keys = matrix_of(p.keys, item, key_head, end);
    matrix_t values = matrix_of(p.values, item, key_head, end);
    fetch(keys, values, first_key);
    EACH(j, thread_runs) {
        own_tiles[0][row_at(0)][column_at(j)] = widen(fetch_run(queries, query, column_at(j)));
        sums[0][0][j] = vec4(0);
    }
    largest[0] = -INFINITY;
    totals[0] = 0;

    for (; first_key < end; first_key += step_rows) {
        deliver();
        barrier();
        fetch(keys, values, first_key + step_rows);
        multiply_rows(0);
        EACH(j, thread_columns) {
            int key = first_key + column_at(j);
            float bias = bias_at(item, head, query, key);
            products[0][0][j] = score_of(products[0][0][j], bias, query, key);
        }
        advance();
    }

    add_up_totals();
    if (own_row != row)
        return;
    uint64_t part_sums = row_of(p.part_sums, item, head, query, 4) + 4 * part * p.head_size;
    EACH(j, thread_runs)
        if (4 * column_at(j) < p.head_size)
            at_vec4(part_sums + 16 * column_at(j)).item = sums[0][0][j];
    if (column_at(0) == 0)
        at_vec2(row_of(p.part_statistics, item, head, query, 4) + 8 * part).item =
            vec2(largest[0], totals[0]);
}
