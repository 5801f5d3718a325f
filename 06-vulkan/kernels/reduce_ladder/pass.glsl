// What every rung of the reduction ladder is given. A pass turns many values into a few sums, and the
// host repeats it until one is left. src/ladder/vulkan_ladders.c has the same struct in C.
#include "arrays.glsl"

const uint threads = 128; // which every device allows
layout(local_size_x = threads) in;

ARGUMENTS {
    uint64_t count, sum_count;
    uint head; // the values before the first multiple of 16 bytes
} p;

ARRAY(0, readonly, float, 4, values)
ARRAY(1, writeonly, float, 4, sums)

index_t thread_number() {
    return index_t(group_number()) * threads + gl_LocalInvocationIndex;
}
