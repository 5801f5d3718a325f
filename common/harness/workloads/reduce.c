// Checks and lists the `reduce` workload.
//
// The rounding that a long sum is allowed would hide a lost element. So most trials add ±1 and ±2,
// whose partial sums stay far below 2^24: then every order of adding gives the exact result.
#include "harness/workloads/reduce.h"

#include "base/alloc.h"
#include "base/random.h"
#include "harness/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_SLOW_COUNT = 1 << 16, FLOATS_IN_VECTOR = 4 };

// Around a vector, a warp and a block, and then more than a GPU has threads.
static const int64_t AWKWARD_COUNTS[] = {0,   1,   2,    3,    4,     5,       31,     33,
                                         255, 256, 1027, 4096, 20011, 1 << 20, 9000011};

// The last is far beyond any cache.
static const int64_t BENCHMARK_COUNTS[] = {1 << 16, 1 << 20, 1 << 27};

typedef struct trial {
    int64_t count;
    int skew; // floats past a cache line
    bool fractions;
} trial;

typedef struct reduce_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_fenced values, output;
} reduce_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((reduce_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    reduce_job *self = (reduce_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    gr_fenced_free(&self->values);
    gr_fenced_free(&self->output);
    gr_free(self);
}

// Fills in the values, and returns their sum and how far from it a result may be.
static double fill(float *values, const trial *t, double *tolerance) {
    static const float WHOLE[] = {-2, -1, 1, 2};
    gr_random random = {(uint64_t)(t->count + t->skew)};
    double sum = 0, magnitude = 0;
    for (int64_t i = 0; i < t->count; i++) {
        values[i] = t->fractions ? (float)gr_random_uniform(&random, -1, 1)
                                 : WHOLE[gr_random_next(&random) % 4];
        sum += values[i];
        magnitude += fabsf(values[i]);
    }
    *tolerance = t->fractions ? gr_sum_tolerance(t->count) * magnitude : 0;
    return sum;
}

static gr_job *checked_reduce(const gr_target *target, int rung, const trial *t, double *max_error,
                              gr_error *error) {
    reduce_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    gr_rung_info info = {0};
    target->stage->reduce_rung(target->device.name, rung, &info);
    float *values = gr_fenced_alloc(&self->values, t->skew + t->count, sizeof(float), false, error);
    float *output = gr_fenced_alloc(&self->output, info.is_baseline ? t->count : 1, sizeof(float),
                                    false, error);
    double sum = 0, tolerance = 0;
    if (values && output) {
        values += t->skew;
        sum = fill(values, t, &tolerance);
        gr_reduce_problem problem = {t->count, values, output};
        self->inner = target->stage->start_reduce(target->device.name, rung, &problem, error);
    }
    // The second run shows a sum that relies on what the first left behind.
    bool ok = values && output && self->inner;
    for (int pass = 0; ok && pass < (t->count <= LARGEST_SLOW_COUNT ? 2 : 1); pass++) {
        gr_fenced_poison(&self->output);
        ok = gr_job_finish(self->inner, error) &&
             gr_fenced_check(&self->output, "the output", error) &&
             (info.is_baseline ? memcmp(output, values, self->output.bytes) == 0 ||
                                     gr_fail(error, GR_INVALID, "the copy differs")
                               : gr_check_value(*output, sum, tolerance, max_error, error));
    }
    if (ok) {
        self->job = (gr_job){.run = run, .destroy = destroy, .meter = self->inner->meter};
        return &self->job;
    }
    gr_error_prefix(error, "rung %s: %" PRId64 " floats, %d past a cache line", info.name, t->count,
                    t->skew);
    destroy(&self->job);
    return NULL;
}

static bool affordable(const gr_target *target, int64_t count) {
    return count <= LARGEST_SLOW_COUNT || gr_target_is_fast(target);
}

static bool offered(const gr_stage *stage) {
    return stage->reduce_rung && stage->start_reduce;
}

bool gr_check_sum(const gr_target *target, int rung, int64_t count, gr_error *error) {
    for (int i = 0; i <= FLOATS_IN_VECTOR; i++) {
        trial t = {count, i % FLOATS_IN_VECTOR, i == FLOATS_IN_VECTOR};
        double max_error = 0;
        gr_job *job = checked_reduce(target, rung, &t, &max_error, error);
        if (!job)
            return false;
        job->destroy(job);
    }
    return true;
}

static bool test(const gr_target *target, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->reduce_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof AWKWARD_COUNTS / sizeof AWKWARD_COUNTS[0]; i++)
            if (affordable(target, AWKWARD_COUNTS[i]) &&
                !gr_check_sum(target, rung, AWKWARD_COUNTS[i], error))
                return false;
    return true;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    gr_rung_info info = {0};
    for (int rung = 0; target->stage->reduce_rung(target->device.name, rung, &info); rung++)
        for (size_t i = 0; i < sizeof BENCHMARK_COUNTS / sizeof BENCHMARK_COUNTS[0]; i++) {
            int64_t count = BENCHMARK_COUNTS[i];
            // A sum reads each float; a copy writes it too.
            gr_case item = {.workload = &gr_reduce_workload,
                            .target = *target,
                            .variant = rung,
                            .size = count,
                            .rung = info.name,
                            .is_baseline = info.is_baseline,
                            .bytes = (double)count * sizeof(float) * (info.is_baseline ? 2 : 1)};
            snprintf(item.name, sizeof item.name, "/%s/%" PRId64, info.name, count);
            if (affordable(target, count) && !gr_cases_add(cases, item, error))
                return false;
        }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    return checked_reduce(&item->target, item->variant, &(trial){.count = item->size}, max_error,
                          error);
}

const gr_workload gr_reduce_workload = {"reduce", offered, test, list, prepare};
