// A small stage in plain f32 with faults that can be switched on, to test the harness itself.
#pragma once

#include "harness/stage.h"

// The name of the fault to commit, or "" for none. toy_stage.c shows what each one does.
extern const char *toy_fault;

// A ReLU lets the gradient through if its input is above this.
extern float toy_relu_threshold;

gr_host_gemm toy_multiply;

extern const gr_stage toy_stage;     // "03-toy", on "cpu"
extern const gr_stage toy_gpu_stage; // "04-gpu", on "card:0" and the emulated "sim:0"
