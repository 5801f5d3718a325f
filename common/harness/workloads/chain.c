// Checks and lists the `chain` workload.
#include "harness/workloads/chain.h"

#include "base/alloc.h"
#include "base/random.h"
#include "harness/check.h"
#include "harness/workloads/chain_bounds.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    int inputs;
    gr_chain_bounds *bounds;
} KINDS[] = {
    [GR_CHAIN_GELU] = {"gelu", 3, gr_gelu_bounds},
    [GR_CHAIN_SOFTMAX] = {"softmax", 1, gr_softmax_bounds},
    [GR_CHAIN_LAYER_NORM] = {"layer-norm", 3, gr_layer_norm_bounds},
};
enum { KIND_COUNT = sizeof KINDS / sizeof KINDS[0] };

typedef struct trial {
    int64_t rows, columns;
    double centre, spread; // x lies within centre ± spread
} trial;

static const trial AWKWARD[] = {
    {1, 1, 0, 3},      // one of everything
    {3, 7, 0, 3},      // less than a vector
    {67, 33, 0, 3},    // just past a warp, both ways
    {2, 1031, 0, 3},   // a row longer than a block of threads
    {5, 19, 200, 1},   // exp(x) overflows, and E[x²] − E[x]² cancels
    {4, 40, 0, 60},    // tails that underflow
    {3, 16, 0, 0.001}, // a variance below epsilon
};

// Slow devices get the first only.
static const trial BENCHMARKS[] = {{16, 256, 0, 3}, {4096, 1024, 0, 3}};

// Arrays are kept in slots: one for each of x, a and b, and the last for the output. In each, the
// stage is given one array (the input, or the output's gradient) and returns the other.
enum { OUTPUT = GR_MAX_CHAIN_INPUTS, SLOTS };

typedef struct chain_job {
    gr_job job;
    gr_job *inner; // the stage's
    gr_chain_problem problem;
    int64_t counts[SLOTS]; // 0 if the slot is not used
    gr_fenced given[SLOTS], returned[SLOTS];
} chain_job;

static bool run(gr_job *job, gr_error *error) {
    gr_job *inner = ((chain_job *)job)->inner;
    return inner->run(inner, error);
}

static void destroy(gr_job *job) {
    chain_job *self = (chain_job *)job;
    if (self->inner)
        self->inner->destroy(self->inner);
    for (int slot = 0; slot < SLOTS; slot++) {
        gr_fenced_free(&self->given[slot]);
        gr_fenced_free(&self->returned[slot]);
    }
    gr_free(self);
}

static bool make_problem(chain_job *self, gr_chain_kind kind, const trial *size, gr_error *error) {
    gr_random random = {5};
    for (int slot = 0; slot < SLOTS; slot++) {
        if (slot >= KINDS[kind].inputs && slot != OUTPUT)
            continue;
        bool one_row = kind == GR_CHAIN_LAYER_NORM && slot != 0 && slot != OUTPUT;
        int64_t count = self->counts[slot] = (one_row ? 1 : size->rows) * size->columns;
        if (!gr_fenced_alloc(&self->given[slot], count, sizeof(float), false, error) ||
            !gr_fenced_alloc(&self->returned[slot], count, sizeof(float), false, error))
            return false;
        double centre = slot == 0 ? size->centre : 0, spread = slot == 0 ? size->spread : 1;
        gr_random_fill(&random, self->given[slot].data, (size_t)count, centre - spread,
                       centre + spread);
    }
    self->problem = (gr_chain_problem){.kind = kind,
                                       .rows = size->rows,
                                       .columns = size->columns,
                                       .epsilon = 1e-5,
                                       .output_gradient = self->given[OUTPUT].data,
                                       .output = self->returned[OUTPUT].data};
    for (int i = 0; i < GR_MAX_CHAIN_INPUTS; i++) {
        self->problem.inputs[i] = self->given[i].data;
        self->problem.gradients[i] = self->returned[i].data;
    }
    return true;
}

static bool run_and_check(chain_job *self, double *const *exact, double *const *bounds,
                          double *max_error, gr_error *error) {
    static const char *const NAMES[SLOTS] = {"dx", "da", "db", "y"};
    for (int slot = 0; slot < SLOTS; slot++)
        gr_fenced_poison(&self->returned[slot]);
    if (!gr_job_finish(self->inner, error))
        return false;
    int64_t columns = self->problem.columns;
    for (int slot = OUTPUT; slot >= 0; slot--) {
        if (self->counts[slot] && !gr_fenced_check(&self->returned[slot], NAMES[slot], error))
            return false;
        const float *got = self->returned[slot].data;
        for (int64_t i = 0; i < self->counts[slot]; i++)
            if (!gr_check_value(got[i], exact[slot][i], bounds[slot][i], max_error, error))
                return gr_error_prefix(error, "%s[%" PRId64 ", %" PRId64 "]", NAMES[slot],
                                       i / columns, i % columns);
    }
    return true;
}

static bool start_and_check(chain_job *self, const gr_target *target, double *max_error,
                            gr_error *error) {
    double *exact[SLOTS], *bounds[SLOTS];
    bool ok = target->oracle || gr_fail(error, GR_UNSUPPORTED, "this build has no oracle stage");
    for (int slot = 0; slot < SLOTS; slot++) {
        exact[slot] = gr_check_alloc(self->counts[slot], sizeof(double), error);
        bounds[slot] = gr_check_alloc(self->counts[slot], sizeof(double), error);
        ok = ok && exact[slot] && bounds[slot];
    }
    if (ok && target->oracle->chain(&self->problem, exact[OUTPUT], exact, error)) {
        KINDS[self->problem.kind].bounds(&self->problem, bounds[OUTPUT], bounds);
        self->inner = target->stage->start_chain(target->device.name, &self->problem, error);
    }
    // The second run shows gradients that pile up, and inputs that the first has overwritten.
    ok = self->inner && run_and_check(self, exact, bounds, max_error, error) &&
         (run_and_check(self, exact, bounds, max_error, error) ||
          gr_error_prefix(error, "second run"));
    for (int slot = 0; slot < SLOTS; slot++) {
        gr_free(exact[slot]);
        gr_free(bounds[slot]);
    }
    return ok;
}

static gr_job *checked_chain(const gr_target *target, gr_chain_kind kind, const trial *size,
                             double *max_error, gr_error *error) {
    chain_job *self = gr_check_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    self->job = (gr_job){.run = run, .destroy = destroy};
    if (make_problem(self, kind, size, error) && start_and_check(self, target, max_error, error))
        return &self->job;
    gr_error_prefix(error, "%s of %" PRId64 " x %" PRId64, KINDS[kind].name, size->rows,
                    size->columns);
    destroy(&self->job);
    return NULL;
}

static bool offered(const gr_stage *stage) {
    return stage->start_chain != NULL;
}

static bool test(const gr_target *target, gr_error *error) {
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (size_t i = 0; i < sizeof AWKWARD / sizeof AWKWARD[0]; i++) {
            double max_error = 0;
            gr_job *job = checked_chain(target, kind, &AWKWARD[i], &max_error, error);
            if (!job)
                return false;
            job->destroy(job);
        }
    return true;
}

static bool list(const gr_target *target, gr_cases *cases, gr_error *error) {
    int sizes = gr_target_is_fast(target) ? sizeof BENCHMARKS / sizeof BENCHMARKS[0] : 1;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int i = 0; i < sizes; i++) {
            gr_case item = {
                .workload = &gr_chain_workload, .target = *target, .variant = kind, .size = i};
            snprintf(item.name, sizeof item.name, "/%s/%" PRId64 "x%" PRId64, KINDS[kind].name,
                     BENCHMARKS[i].rows, BENCHMARKS[i].columns);
            if (!gr_cases_add(cases, item, error))
                return false;
        }
    return true;
}

static gr_job *prepare(const gr_case *item, double *max_error, gr_error *error) {
    return checked_chain(&item->target, item->variant, &BENCHMARKS[item->size], max_error, error);
}

const gr_workload gr_chain_workload = {"chain", offered, test, list, prepare};
