// Checks and lists the `gradient` workload.
#include "harness/workloads/gradient.h"

#include "base/alloc.h"
#include "harness/check.h"

#include <math.h>

// A stage may work in f32. At these points all is exact up to the division, and nothing cancels
// after it, so a few roundings are all that it can lose.
#define TOLERANCE (16 * GR_F32_ROUNDING)

// Each ReLU is on, off, and exactly at zero, where its slope is 0.
static const double POINTS[][2] = {{-4, 2}, {1.5, 2.5}, {3, -0.5}, {-1, -2.5}, {2, -2}, {1, 1}};

// Worked out by hand, so that it shares no mistake with an autograd.
void gr_gradient_reference(double a, double b, double *result) {
    double sum_on = b + a > 0;
    double difference_on = b - a > 0;
    double c = 3 * a + 4 * b + 3;
    double d = 12 * (a * b + b * b * b) + 4 * sum_on * (b + a) + difference_on * (b - a);
    double f = (c - d) * (c - d);
    double slope = (0.5 - 10 / (f * f)) * 2 * (c - d); // of g along c − d
    result[0] = f / 2 + 10 / f;
    result[1] = slope * (3 - (12 * b + 4 * sum_on - difference_on));
    result[2] = slope * (4 - (12 * (a + 3 * b * b) + 4 * sum_on + difference_on));
}

typedef struct gradient_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_fenced result;
} gradient_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((gradient_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    gradient_job *self = (gradient_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    gr_fenced_free(&self->result);
    gr_free(self);
}

static bool run_and_check(gradient_job *self, const double *point, double *max_error,
                          gr_error *error) {
    static const char *const NAMES[] = {"g", "dg/da", "dg/db"};
    gr_fenced_poison(&self->result);
    if (!gr_job_finish(self->inner, error) || !gr_fenced_check(&self->result, "the result", error))
        return false;
    const double *got = self->result.data;
    double expected[3];
    gr_gradient_reference(point[0], point[1], expected);
    for (int i = 0; i < 3; i++)
        if (!gr_check_value(got[i], expected[i], TOLERANCE * fabs(expected[i]), max_error, error))
            return gr_error_prefix(error, "%s at a = %g, b = %g", NAMES[i], point[0], point[1]);
    return true;
}

static gr_job *check_at(const gr_target *target, const double *point, double *value,
                        double *max_error, gr_error *error) {
    gradient_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    gr_gradient_problem problem = {point[0], point[1],
                                   gr_fenced_alloc(&self->result, 3, sizeof(double), false, error)};
    if (problem.result)
        self->inner = target->stage->start_gradient(target->device.name, &problem, error);
    bool ok = problem.result && self->inner;
    // The second run finds gradients that were left to add up.
    for (int pass = 0; ok && pass < 2; pass++)
        ok = run_and_check(self, point, max_error, error);
    if (!ok) {
        destroy(&self->job);
        return NULL;
    }
    *value = problem.result[0];
    return &self->job;
}

gr_job *gr_checked_gradient(const gr_target *target, double *value, double *max_error,
                            gr_error *error) {
    return check_at(target, POINTS[0], value, max_error, error);
}

static bool offered(const gr_stage *stage) {
    return stage->start_gradient != NULL;
}

static bool test(const gr_target *target, gr_error *error) {
    for (size_t i = 0; i < sizeof POINTS / sizeof POINTS[0]; i++) {
        double value = 0;
        double max_error = 0;
        gr_job *job = check_at(target, POINTS[i], &value, &max_error, error);
        if (!job)
            return false;
        job->destroy(job);
    }
    return true;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    gr_case item = {.workload = &gr_gradient_workload, .target = *target};
    return gr_cases_add(cases, item, error);
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    double value = 0;
    return gr_checked_gradient(&item->target, &value, max_error, error);
}

const gr_workload gr_gradient_workload = {"gradient", offered, test, list, prepare};
