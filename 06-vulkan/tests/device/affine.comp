// y[i] += factor * x[i * stride] + addend. It adds, so a group that runs twice shows.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "arrays.glsl"

layout(local_size_x = 8) in;
layout(constant_id = 0) const uint addend = 0;

ARGUMENTS {
    uint count, stride, factor;
} p;
ARRAY(0, readonly, uint, 4, x)
ARRAY(1, restrict, uint, 4, y)

void main() {
    uint i = group_number() * 8 + gl_LocalInvocationID.x;
    if (i < p.count)
        AT(y, i) += (p.factor == 0 ? 0 : p.factor * AT(x, index_t(i) * p.stride)) + addend;
}
