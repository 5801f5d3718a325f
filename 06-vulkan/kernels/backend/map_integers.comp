// The map instruction, in i64.
#version 460
#define number int64_t
#define constants integer_constants
#include "backend/map_elements.glsl"
