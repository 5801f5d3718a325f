// Causal attention and its gradients at each precision, on the device that the argument names,
// against the same in f32 on the reference back end.
#include <gradus/autograd.h>
#include <gradus/context.h>
#include <gradus/ops.h>
#include <gradus/tensor.h>

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

enum { TIME = 256, SIZE = 64, COUNT = TIME * SIZE };

// The queries, keys and values, and the gradient of the output.
static float inputs[4][COUNT];

// Gives the output, and then the gradients of the queries, keys and values.
static bool attend(gr_context *context, float results[4][COUNT]) {
    gr_tensor *x[4];
    for (int i = 0; i < 4; i++)
        x[i] = gr_from(context, GR_F32, GR_SHAPE(1, 1, TIME, SIZE), inputs[i]);
    gr_tensor *out = gr_scaled_dot_product_attention(gr_require_grad(x[0]), gr_require_grad(x[1]),
                                                     gr_require_grad(x[2]), NULL, 0,
                                                     GR_CAUSAL_UPPER_LEFT, 0, NULL);
    gr_read(out, results[0], sizeof *results);
    gr_backward(gr_sum(gr_mul(out, x[3]), GR_ALL_AXES));
    for (int i = 0; i < 3; i++)
        gr_read(gr_grad(x[i]), results[i + 1], sizeof *results);
    bool ok = gr_synchronize(context) == GR_OK;
    if (!ok)
        fprintf(stderr, "%s\n", gr_error_message(context));
    return ok;
}

// The root mean square of the errors, over that of the results.
static double typical_error(const float *got, const float *expected) {
    double errors = 0, results = 0;
    for (int i = 0; i < COUNT; i++) {
        errors += pow((double)got[i] - expected[i], 2);
        results += pow(expected[i], 2);
    }
    return sqrt(errors / results);
}

int main(int argc, char **argv) {
    static const struct {
        gr_precision precision;
        const char *name;
        double goal;
    } formats[] = {{GR_PRECISION_F32, "f32", 1e-5},
                   {GR_PRECISION_F16, "f16", 4 * 0x1p-11},
                   {GR_PRECISION_BF16, "bf16", 4 * 0x1p-8}};
    static float expected[4][COUNT], got[4][COUNT];
    gr_context *reference = gr_open("ref"), *context = gr_open(argc > 1 ? argv[1] : "auto");
    gr_read(gr_normal(reference, GR_F32, GR_SHAPE(4, COUNT), 0, 1), inputs, sizeof inputs);
    bool ok = attend(reference, expected);

    printf("%-6s %8s %8s %8s %8s\n", "inputs", "output", "queries", "keys", "values");
    for (size_t i = 0; ok && i < sizeof formats / sizeof *formats; i++) {
        gr_set_precision(context, formats[i].precision);
        if (!(ok = attend(context, got)))
            break;
        printf("%-6s", formats[i].name);
        for (int j = 0; j < 4; j++) {
            double error = typical_error(got[j], expected[j]);
            printf(" %8.0e", error);
            ok &= error <= formats[i].goal;
        }
        printf("\n");
    }
    gr_close(context);
    gr_close(reference);
    return ok ? 0 : 1;
}
