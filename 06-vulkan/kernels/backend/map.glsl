// What the map shaders are given. src/backend/map.c has the same struct in C.
#include "backend/common.glsl"
#include "backend/scalar_ops.glsl"

const uint CONSTANT = 255; // in place of the type of an input that has no array

ARGUMENTS {
    WALK(walk); // through the output and then the inputs
    int64_t integer_constants[3];
    float real_constants[3];
    uint dtypes[4], op;
} p;

LOCATOR(locate, walk)
