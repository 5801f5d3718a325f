// The reduce instruction, in f32.
#version 460
#define number float
#define REALS
#include "backend/reduce.glsl"
