// Each thread adds up vectors alone, and each subgroup adds up its threads with no shared memory.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "reduce_ladder/pass.glsl"

ARRAY(2, readonly, vec4, 16, vectors) // the values from p.head on

const uint vectors_each = 8;

shared float parts[threads]; // one for each subgroup, and a subgroup may be a single thread

float thread_sum() {
    index_t vector_count = index_t(p.count - p.head) / 4;
    index_t first = index_t(group_number()) * vectors_each * threads + gl_LocalInvocationIndex;
    vec4 four = vec4(0);
    [[unroll]] for (uint i = 0; i < vectors_each; i++)
        if (first + i * threads < vector_count)
            four += AT(vectors, first + i * threads);

    // Up to three values lie before the vectors, and up to three after them.
    index_t me = thread_number(), tail = p.head + 4 * vector_count;
    if (me < p.head)
        four.x += AT(values, me);
    if (tail + me < p.count)
        four.y += AT(values, tail + me);
    return (four.x + four.y) + (four.z + four.w);
}

void main() {
    // The driver decides how large a subgroup is and which threads are in it, so we only ask.
    float sum = subgroupAdd(thread_sum());
    if (subgroupElect())
        parts[gl_SubgroupID] = sum;
    barrier();

    if (gl_LocalInvocationIndex == 0) {
        float total = 0;
        for (uint i = 0; i < gl_NumSubgroups; i++)
            total += parts[i];
        AT(sums, group_number()) = total;
    }
}
