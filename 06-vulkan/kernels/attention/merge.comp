// Merges the parts of one query, in order. Each thread takes a run of four of its elements.
#version 460
#include "attention/tensors.glsl"

void main() {
    int group = int(group_number()), run = int(gl_LocalInvocationID.x);
    int query = group % p.query_count, head = group / p.query_count % p.heads;
    int item = group / p.query_count / p.heads;
    if (4 * run >= p.head_size)
        return;
    find_horizon(item);
    uint64_t statistics = row_of(p.part_statistics, item, head, query, 4);
    uint64_t part_sums = row_of(p.part_sums, item, head, query, 4) + 16 * run;

    vec4 sums = vec4(0);
    float largest = -INFINITY, total = 0;
    for (int part = 0; part * p.part_length < seen_length; part++) {
        vec2 its = at_vec2(statistics + 8 * part).item; // largest score, and total
        float next = max(largest, its.x);
        float shrink = weight_of(largest, next), weight = weight_of(its.x, next);
        sums = shrink * sums + weight * at_vec4(part_sums + 4 * part * p.head_size).item;
        total = shrink * total + weight * its.y;
        largest = next;
    }
    write_run(matrix_of(p.outs, item, head, p.query_count), query, run, inverse_of(total) * sums);
    if (run == 0)
        write_log_total(item, head, query, largest, total);
}
