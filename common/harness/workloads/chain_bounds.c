// Each rounding of the forward and backward formulas, carried to the results to first order.
#include "harness/workloads/chain_bounds.h"

#include "harness/check.h"

#include <float.h>
#include <math.h>

static const double ROUNDING = GR_F32_ROUNDING;
// What exp, erf or a root may lose, with the operations next to it. A GPU's are this loose.
static const double FUNCTION = 8 * GR_F32_ROUNDING;

// z = x·a + b takes two roundings. GELU's slope stays below 1.2, and the slope's slope below 1.
void gr_gelu_bounds(const gr_chain_problem *problem, double *output, double *const *gradients) {
    for (int64_t i = 0; i < problem->rows * problem->columns; i++) {
        double x = fabsf(problem->inputs[0][i]), a = fabsf(problem->inputs[1][i]);
        double z = x * a + fabsf(problem->inputs[2][i]), z_error = 2 * ROUNDING * z;
        output[i] = 1.2 * z_error + FUNCTION * z;
        gradients[2][i] = fabsf(problem->output_gradient[i]) * (z_error + 2 * FUNCTION);
        gradients[0][i] = gradients[2][i] * a;
        gradients[1][i] = gradients[2][i] * x;
    }
}

// The relative error of exp(−distance): an error in an exponent is one in the power's scale.
static double exp_error(double distance) {
    return FUNCTION + 3 * ROUNDING * distance;
}

// y = exp(x − max) / Σ exp(x − max), and dx = y · (g − Σ y·g). A device may flush tiny ones to
// zero.
static void softmax_row(const float *x, const float *g, int64_t n, double *y_error,
                        double *dx_error) {
    double top = x[0], total = 0, total_error = 0, sum = gr_sum_tolerance(n);
    for (int64_t i = 0; i < n; i++)
        top = fmax(top, x[i]);
    for (int64_t i = 0; i < n; i++) {
        total += exp(x[i] - top);
        total_error += exp(x[i] - top) * (exp_error(top - x[i]) + sum);
    }
    double dot = 0, dot_error = 0;
    for (int64_t i = 0; i < n; i++) {
        double y = exp(x[i] - top) / total;
        y_error[i] = y * (exp_error(top - x[i]) + total_error / total) + FLT_MIN;
        dot += y * fabsf(g[i]);
        dot_error += (y_error[i] + y * sum) * fabsf(g[i]);
    }
    for (int64_t i = 0; i < n; i++) {
        double y = exp(x[i] - top) / total;
        dx_error[i] =
            (y_error[i] + 2 * ROUNDING * y) * (fabsf(g[i]) + dot) + y * dot_error + FLT_MIN;
    }
}

void gr_softmax_bounds(const gr_chain_problem *problem, double *output, double *const *gradients) {
    int64_t n = problem->columns;
    for (int64_t at = 0; at < problem->rows * n; at += n)
        softmax_row(problem->inputs[0] + at, problem->output_gradient + at, n, output + at,
                    gradients[0] + at);
}

// A row becomes h = (x − mean) · scale.
typedef struct moments {
    double mean, scale;
    double shift_error; // in h, from the mean's
    double scale_error; // relative
} moments;

static moments moments_of(const float *x, int64_t n, double epsilon) {
    double mean = 0, size = 0, variance = 0, sum = gr_sum_tolerance(n);
    for (int64_t i = 0; i < n; i++) {
        mean += x[i] / (double)n;
        size += fabsf(x[i]) / (double)n;
    }
    for (int64_t i = 0; i < n; i++)
        variance += (x[i] - mean) * (x[i] - mean) / (double)n;
    double scale = 1 / sqrt(variance + epsilon), shift_error = sum * size * scale;
    // A wrong mean enters the variance only by its square. E[x²] − E[x]² has no such luck, and
    // fails.
    return (moments){mean, scale, shift_error, sum + FUNCTION + shift_error * shift_error};
}

// y = h·a + b. With q = g·a, dx = scale · (q − mean(q) − h · mean(q·h)); da = Σ g·h and db = Σ g.
void gr_layer_norm_bounds(const gr_chain_problem *problem, double *output,
                          double *const *gradients) {
    int64_t n = problem->columns;
    const float *a = problem->inputs[1], *b = problem->inputs[2];
    double across = gr_sum_tolerance(n), down = gr_sum_tolerance(problem->rows);
    for (int64_t at = 0; at < problem->rows * n; at += n) {
        const float *x = problem->inputs[0] + at, *g = problem->output_gradient + at;
        moments row = moments_of(x, n, problem->epsilon);
        double mean_q = 0, mean_qh = 0;
        for (int64_t i = 0; i < n; i++) {
            mean_q += fabsf(g[i] * a[i]) / (double)n;
            mean_qh += fabs(g[i] * a[i] * (x[i] - row.mean)) * row.scale / (double)n;
        }
        double qh_error = mean_q * row.shift_error + mean_qh * (row.scale_error + across);
        for (int64_t i = 0; i < n; i++) {
            double h = fabs(x[i] - row.mean) * row.scale;
            double h_error = row.shift_error + h * row.scale_error;
            double terms = fabsf(g[i] * a[i]) + mean_q + h * mean_qh;
            output[at + i] = fabsf(a[i]) * h_error + 2 * ROUNDING * (h * fabsf(a[i]) + fabsf(b[i]));
            gradients[0][at + i] = row.scale * (across * mean_q + h_error * mean_qh + h * qh_error +
                                                row.scale_error * terms);
            gradients[1][i] += fabsf(g[i]) * (h_error + down * h);
            gradients[2][i] += fabsf(g[i]) * down;
        }
    }
}
