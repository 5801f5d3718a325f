// LoRA: a frozen layer learns a new task through two thin matrices, which are then merged into it.
// The argument names the device.
#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

#include <inttypes.h>

enum { WIDTH = 64, RANK = 2, SAMPLES = 32, STEPS = 300 };

static gr_tensor *noise(gr_context *context, int64_t rows, int64_t columns, double deviation) {
    return gr_normal(context, GR_F32, GR_SHAPE(rows, columns), 0, deviation);
}

// Trains whatever is not frozen to give x·weightᵀ + bias.
static void fit(gr_context *context, gr_module *model, const gr_linear *layer, gr_tensor *weight,
                gr_tensor *bias) {
    gr_optimizer *optimizer = gr_adamw(model, 0.01);
    for (int step = 0; step < STEPS && gr_synchronize(context) == GR_OK; step++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *x = noise(context, SAMPLES, WIDTH, 1);
        gr_module_zero_grad(model);
        gr_backward(gr_mse(gr_linear_forward(layer, x), gr_affine(x, weight, bias)));
        gr_optimizer_step(optimizer);
        gr_scope_end(scope);
    }
    gr_optimizer_destroy(optimizer);
}

// Prints and returns the layer's mean squared error.
static double report(const char *when, gr_module *model, const gr_linear *layer, gr_tensor *x,
                     gr_tensor *wanted) {
    double error = gr_item(gr_mse(gr_linear_forward(layer, x), wanted));
    if (error >= 0) // after a failure it is NaN
        printf("%-8s  %4" PRId64 " of %4" PRId64 " weights train  error %.2e\n", when,
               gr_module_trained_weights(model), gr_module_weights(model), error);
    return error;
}

int main(int argc, char **argv) {
    gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *layer = gr_linear_create(model, "layer", WIDTH, WIDTH);

    // LoRA's bet is that a new task needs only a change of low rank. Here that is so by design.
    gr_tensor *left = noise(context, WIDTH, RANK, 0.3), *right = noise(context, RANK, WIDTH, 0.3);
    gr_tensor *old_weight = gr_detach(gr_module_find(model, "layer.weight"));
    gr_tensor *weight = gr_add(old_weight, gr_matmul(left, right));
    gr_tensor *bias = gr_copy(gr_detach(gr_module_find(model, "layer.bias")));
    gr_tensor *x = noise(context, SAMPLES, WIDTH, 1), *wanted = gr_affine(x, weight, bias);
    double before = report("base", model, layer, x, wanted);

    // One of the adapter's matrices starts at zero, so attaching it changes no result.
    gr_lora_attach(model, "layer", RANK, 2 * RANK);
    report("attached", model, layer, x, wanted);
    fit(context, model, layer, weight, bias);
    double fitted = report("fitted", model, layer, x, wanted);

    // The merged layer has its old size and speed, and keeps what was learned.
    gr_lora_merge(model);
    double merged = report("merged", model, layer, x, wanted);

    if (gr_synchronize(context) != GR_OK)
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return fitted < before / 1000 && merged < before / 1000 ? 0 : 1;
}
