// The reduce instruction, in i64.
#version 460
#define number int64_t
#include "backend/reduce.glsl"
