// The f64 GEMM, a row at a time. A large result is screened first with Freivalds' trick: for a
// random vector w, C·w must equal A·(B·w), which takes n² work, not n³. The screen only chooses the
// rows to compute in full, so it can be strict and still never fail a right result.
#include "harness/workloads/gemm_reference.h"

#include "base/alloc.h"
#include "base/random.h"
#include "harness/check.h"

#include <inttypes.h>
#include <math.h>

enum {
    ALWAYS_IN_FULL = 1 << 24, // m·n·k
    SAMPLE_EVERY = 61,        // a prime, so that the samples meet every row of a tile
    MOST_SAMPLED = 1 << 28,   // multiply-adds: the rows of a huge product are sampled more thinly
};

typedef struct verifier {
    gr_gemm_problem problem;
    int64_t k; // 0 if alpha is, since A and B are not to be read then
    const float *old_c;
    double *sums, *magnitudes;      // n each: of the row being computed
    double *w;                      // n
    double *b_times_w, *b_mean_abs; // k each
} verifier;

static double scaled_old_c(const verifier *self, int64_t at) {
    return self->problem.beta == 0 ? 0 : (double)self->problem.beta * self->old_c[at];
}

static bool verify_row(const verifier *self, int64_t i, double *max_error, gr_error *error) {
    const gr_gemm_problem *p = &self->problem;
    for (int64_t j = 0; j < p->n; j++) {
        self->sums[j] = scaled_old_c(self, i * p->n + j);
        self->magnitudes[j] = fabs(self->sums[j]);
    }
    for (int64_t inner = 0; inner < self->k; inner++) {
        double a = (double)p->alpha * p->a[i * p->k + inner];
        for (int64_t j = 0; j < p->n; j++) {
            double product = a * p->b[inner * p->n + j];
            self->sums[j] += product;
            self->magnitudes[j] += fabs(product);
        }
    }
    double tolerance = gr_sum_tolerance(self->k);
    for (int64_t j = 0; j < p->n; j++)
        if (!gr_check_value(p->c[i * p->n + j], self->sums[j], tolerance * self->magnitudes[j],
                            max_error, error))
            return gr_error_prefix(error, "C[%" PRId64 ", %" PRId64 "]", i, j);
    return true;
}

static void set_up_screen(const verifier *self) {
    const gr_gemm_problem *p = &self->problem;
    gr_random random = {1};
    for (int64_t j = 0; j < p->n; j++) // never near 0, which would hide a column
        self->w[j] = gr_random_uniform(&random, 1, 2) * (gr_random_below(&random, 2) ? 1 : -1);
    for (int64_t inner = 0; inner < self->k; inner++)
        for (int64_t j = 0; j < p->n; j++) {
            double b = p->b[inner * p->n + j];
            self->b_times_w[inner] += b * self->w[j];
            self->b_mean_abs[inner] += fabs(b) / (double)p->n;
        }
}

// True if the whole row's weighted error is less than one typical element may have.
static bool passes_screen(const verifier *self, int64_t i) {
    const gr_gemm_problem *p = &self->problem;
    double residual = 0;
    double magnitude = 0;
    for (int64_t j = 0; j < p->n; j++)
        residual += (p->c[i * p->n + j] - scaled_old_c(self, i * p->n + j)) * self->w[j];
    for (int64_t inner = 0; inner < self->k; inner++) {
        double a = (double)p->alpha * p->a[i * p->k + inner];
        residual -= a * self->b_times_w[inner];
        magnitude += fabs(a) * self->b_mean_abs[inner];
    }
    return fabs(residual) <= gr_sum_tolerance(self->k) * magnitude;
}

bool gr_gemm_verify(const gr_gemm_problem *problem, const float *old_c, double *max_error,
                    gr_error *error) {
    int64_t n = problem->n;
    int64_t k = problem->alpha == 0 ? 0 : problem->k;
    double *space = gr_check_alloc(3 * n + 2 * k, sizeof *space, error);
    if (!space)
        return false;
    verifier self = {.problem = *problem, .k = k, .old_c = old_c, .sums = space};
    self.magnitudes = self.sums + n;
    self.w = self.magnitudes + n;
    self.b_times_w = self.w + n;
    self.b_mean_abs = self.b_times_w + k;

    bool screened = problem->m * n * k > ALWAYS_IN_FULL;
    if (screened)
        set_up_screen(&self);
    int64_t spacing = (problem->m * n * k / MOST_SAMPLED) | 1;
    if (spacing < SAMPLE_EVERY)
        spacing = SAMPLE_EVERY;
    bool ok = true;
    for (int64_t i = 0; ok && i < problem->m; i++)
        if (!screened || i % spacing == 0 || !passes_screen(&self, i))
            ok = verify_row(&self, i, max_error, error);
    gr_free(space);
    return ok;
}
