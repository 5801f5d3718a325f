// Multiplies the same random matrices at each precision, on the device that the argument names, and
// shows how far each product is from the true one.
#include <gradus/context.h>
#include <gradus/ops.h>
#include <gradus/tensor.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { SIDE = 64, DEPTH = 512 };

static const struct {
    gr_precision precision;
    const char *name;
    int bits;      // of the significand
    int roundings; // to those bits: of both factors, and of a result that is stored as a half
} formats[] = {{GR_PRECISION_F32, "f32", 24, 0},
               {GR_PRECISION_TF32, "tf32", 11, 2},
               {GR_PRECISION_F16, "f16", 11, 3},
               {GR_PRECISION_BF16, "bf16", 8, 3}};

static float a[SIDE][DEPTH], b[DEPTH][SIDE], c[SIDE][SIDE];

// `typical` is the root mean square of the errors over that of the results. `worst` is the largest
// error, as a share of the sum of its terms' sizes.
static void measure(double *typical, double *worst) {
    double squared_errors = 0, squared_results = 0;
    *worst = 0;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            double sum = 0, sizes = 0;
            for (int k = 0; k < DEPTH; k++) {
                sum += (double)a[i][k] * b[k][j];
                sizes += fabs((double)a[i][k] * b[k][j]);
            }
            squared_errors += (c[i][j] - sum) * (c[i][j] - sum);
            squared_results += sum * sum;
            *worst = fmax(*worst, fabs(c[i][j] - sum) / sizes);
        }
    }
    *typical = sqrt(squared_errors / squared_results);
}

int main(int argc, char **argv) {
    gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
    gr_tensor *left = gr_normal(context, GR_F32, GR_SHAPE(SIDE, DEPTH), 0, 1);
    gr_tensor *right = gr_normal(context, GR_F32, GR_SHAPE(DEPTH, SIDE), 0, 1);
    gr_read(left, a, sizeof a);
    bool ok = gr_read(right, b, sizeof b) == GR_OK;
    if (ok)
        printf("%-6s %4s %9s %9s %9s  on %s\n", "inputs", "bits", "typical", "worst", "bound",
               gr_device_name(context));

    for (size_t i = 0; ok && i < sizeof formats / sizeof *formats; i++) {
        gr_set_precision(context, formats[i].precision);
        if (gr_read(gr_matmul(left, right), c, sizeof c) != GR_OK)
            break;
        // Each addition may lose a whole last place.
        double typical, worst,
            bound = ldexp(formats[i].roundings, -formats[i].bits) + ldexp(DEPTH, -23);
        measure(&typical, &worst);
        const char *units = gr_matrix_units(context);
        printf("%-6s %4d %9.1e %9.1e %9.1e  %s\n", formats[i].name, formats[i].bits, typical, worst,
               bound, units ? units : "no matrix units: the ordinary path");
        ok = worst <= bound && !isnan(typical);
    }

    if (gr_synchronize(context) != GR_OK) {
        fprintf(stderr, "%s\n", gr_error_message(context));
        ok = false;
    }
    gr_close(context);
    return ok ? 0 : 1;
}
