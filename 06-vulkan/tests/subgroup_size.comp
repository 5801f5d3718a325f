// Each thread counts the threads of its subgroup.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "arrays.glsl"

layout(local_size_x = 128) in;

ARRAY(0, writeonly, uint, 4, counts)

void main() {
    AT(counts, gl_LocalInvocationIndex) = subgroupAdd(1u);
}
