// The map instruction, in f32.
#version 460
#define number float
#define constants real_constants
#include "backend/map_elements.glsl"
