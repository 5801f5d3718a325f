// Each thread takes one value, and the workgroup halves their number until one sum is left.
#version 460
#include "reduce_ladder/pass.glsl"

shared float parts[threads];

void main() {
    uint me = gl_LocalInvocationIndex;
    parts[me] = thread_number() < p.count ? AT(values, thread_number()) : 0;
    for (uint width = threads / 2; width > 0; width /= 2) {
        barrier();
        if (me < width)
            parts[me] += parts[me + width];
    }
    if (me == 0)
        AT(sums, group_number()) = parts[0];
}
