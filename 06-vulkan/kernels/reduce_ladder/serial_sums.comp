// Each thread adds up a few values alone, and writes its own sum. Neighbours read neighbours.
#version 460
#include "reduce_ladder/pass.glsl"

void main() {
    index_t me = thread_number();
    if (me >= p.sum_count)
        return;

    float sum = 0;
    for (index_t i = me; i < p.count; i += index_t(p.sum_count))
        sum += AT(values, i);
    AT(sums, me) = sum;
}
