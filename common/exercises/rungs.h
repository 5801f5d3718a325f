// Checks for an exercise that is a rung of a ladder.
#pragma once

#include "exercises/exercise.h"
#include "harness/workloads/workload.h"

// The stage on the first device whose name starts with `family`. It prefers an emulated one, where
// a wrong kernel can do no harm.
gr_target gr_exercise_target(const gr_stage *stage, const char *family);

int gr_find_gemm_rung(const gr_target *target, const char *name);

// A few shapes, the plainest first, so that the first failure is the easiest to understand.
void gr_exercise_gemm(gr_target target, const char *rung);
void gr_exercise_gemm_shape(gr_target target, const char *rung, int64_t m, int64_t n, int64_t k);
void gr_exercise_sum(gr_target target, const char *rung);
void gr_exercise_attention(gr_target target, const char *rung);

// What the emulator counts for one product of 128 × 128 matrices, one sum of 65,536 floats, or one
// head of attention over 256 positions.
typedef struct gr_counts {
    uint64_t of[GR_COUNTERS];
} gr_counts;
gr_counts gr_count_gemm(gr_target target, const char *rung);
gr_counts gr_count_sum(gr_target target, const char *rung);
gr_counts gr_count_attention(gr_target target, const char *rung);
