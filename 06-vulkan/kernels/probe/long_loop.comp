// Counts the steps of a random number generator until it reaches a given value. No compiler can
// work that out, so the loop really runs, and a driver that cuts it short is caught.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "arrays.glsl"

layout(local_size_x = 1) in;

ARGUMENTS {
    uint multiplier, last;
} p;
ARRAY(0, writeonly, uint, 4, result)

void main() {
    uint steps = 0;
    for (uint value = 0; value != p.last; value = value * p.multiplier + 1)
        steps++;
    AT(result, 0) = steps;
}
