// An output is o = Σ pⱼ·vⱼ, with the weights pⱼ = exp(sⱼ) / Σ exp(s). If score sⱼ is off by δ, then
// exp(sⱼ) is off by a share δ of itself, in the sum above the line and in the one below. So o moves
// by at most δ·pⱼ·(|vⱼ| + |o|). Every other rounding is such a share too, and the bound adds them
// up.
#include "harness/workloads/attention_reference.h"

#include "base/alloc.h"
#include "harness/check.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_PRODUCTS = 1 << 28 }; // that are recomputed

// One key, as a query sees it.
typedef struct term {
    double weight;
    double share; // of itself, by which the weight may be off
} term;

// `row` counts through all heads. Returns how many keys that query sees.
static int64_t weigh_keys(const gr_attention_problem *p, int64_t row, term *terms) {
    int64_t seen = row % p->length + 1;
    const float *query = p->queries + row * p->head_size;
    const float *keys = p->keys + (row + 1 - seen) * p->head_size;
    double largest = -INFINITY, total = 0;
    for (int64_t j = 0; j < seen; j++) {
        double score = 0, magnitude = 0;
        for (int64_t d = 0; d < p->head_size; d++) {
            double product = (double)query[d] * keys[j * p->head_size + d];
            score += product;
            magnitude += fabs(product);
        }
        terms[j] = (term){p->scale * score, gr_sum_tolerance(p->head_size) * p->scale * magnitude};
        largest = fmax(largest, terms[j].weight);
    }
    for (int64_t j = 0; j < seen; j++) {
        // The score is scaled, and the largest is subtracted. Then come exp, the sum, and as many
        // rescalings of that sum as it has terms.
        terms[j].share += GR_F32_ROUNDING * (2 * fabs(terms[j].weight) + 2 * fabs(largest) + 8) +
                          2 * gr_sum_tolerance(seen);
        terms[j].weight = exp(terms[j].weight - largest);
        total += terms[j].weight;
    }
    for (int64_t j = 0; j < seen; j++)
        terms[j].weight /= total;
    return seen;
}

static bool check_row(const gr_attention_problem *p, const gr_number_format *format, int64_t row,
                      term *terms, double *max_error, gr_error *error) {
    int64_t seen = weigh_keys(p, row, terms);
    const float *values = p->values + (row + 1 - seen) * p->head_size;
    double rounding = format ? ldexp(1, -format->bits) : 0;
    // A weight or an output too small for the format's exponent is off by a step, not by a share.
    double underflow = (double)(seen + 1) * (format ? fmax(format->finest, 0x1p-126) : 0x1p-126);
    for (int64_t d = 0; d < p->head_size; d++) {
        double expected = 0, above = 0, below = 0;
        for (int64_t j = 0; j < seen; j++) {
            double value = values[j * p->head_size + d];
            double slack = terms[j].weight * (terms[j].share + rounding);
            expected += terms[j].weight * value;
            above += slack * fabs(value);
            below += slack;
        }
        double tolerance = above + (below + rounding) * fabs(expected) + underflow;
        if (!gr_check_value(p->output[row * p->head_size + d], expected, tolerance, max_error,
                            error))
            return gr_error_prefix(error, "channel %" PRId64, d);
    }
    return true;
}

// An average of the values lies among them, which what was never written does not.
static bool screen_row(const gr_attention_problem *p, int64_t row, gr_error *error) {
    double unused = 0;
    for (int64_t d = 0; d < p->head_size; d++)
        if (!gr_check_value(p->output[row * p->head_size + d], 0, 1.01, &unused, error))
            return gr_error_prefix(error, "channel %" PRId64, d);
    return true;
}

bool gr_attention_verify(const gr_attention_problem *problem, const gr_number_format *format,
                         double *max_error, gr_error *error) {
    term *terms = gr_check_alloc(problem->length, sizeof *terms, error);
    int64_t rows = problem->heads * problem->length;
    // An odd step meets every place in a tile.
    int64_t step = rows * problem->length * problem->head_size / MOST_PRODUCTS | 1;
    bool ok = terms != NULL;
    for (int64_t row = 0; ok && row < rows; row++) {
        ok = row % step == 0 || row == rows - 1
                 ? check_row(problem, format, row, terms, max_error, error)
                 : screen_row(problem, row, error);
        if (!ok)
            gr_error_prefix(error, "head %" PRId64 ", query %" PRId64, row / problem->length,
                            row % problem->length);
    }
    gr_free(terms);
    return ok;
}
