// A map of f32, four neighbours to a thread. Each input is a constant, or repeats one element along
// the fastest axis, or is made of aligned vec4s, as the output is.
#version 460
#include "backend/map.glsl"

#define INPUT(slot, name)                             \
    ARRAY(slot, readonly, float, 4, name##_floats)    \
    ARRAY(slot, readonly, vec4, 16, name##_vectors)   \
    vec4 name(offsets_t at) {                         \
        if (p.dtypes[slot] == CONSTANT)               \
            return vec4(p.real_constants[slot - 1]);  \
        if (p.walk_axes[0].strides[slot] == 0)        \
            return vec4(AT(name##_floats, at[slot])); \
        return AT(name##_vectors, at[slot] / 4);      \
    }

ARRAY(0, writeonly, vec4, 16, results)
INPUT(1, first)
INPUT(2, second)
INPUT(3, third)

void main() {
    if (thread_number() >= p.walk_count)
        return;
    offsets_t at = locate(thread_number());
    vec4 a = first(at), b = second(at), c = third(at);
    // Not a loop: when glslc unrolls one, the copies lose their `precise`.
    AT(results, at[0] / 4) = vec4(apply(OP, a.x, b.x, c.x, 0L), apply(OP, a.y, b.y, c.y, 0L),
                                  apply(OP, a.z, b.z, c.z, 0L), apply(OP, a.w, b.w, c.w, 0L));
}
