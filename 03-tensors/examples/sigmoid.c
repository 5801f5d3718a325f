// The smallest classifier: a weighted sum and a sigmoid learn on which side of a line a point lies.
// The argument names the device.
#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/optimizer.h>

enum { POINTS = 200, STEPS = 300 };

// 1 for each point (x, y) above the line y = 2x − 0.5, and 0 for the others.
static gr_tensor *is_above(gr_tensor *points) {
    gr_tensor *x = gr_slice(points, 1, 0, 1, 1), *y = gr_slice(points, 1, 1, 2, 1);
    return gr_cast(gr_greater(y, gr_shift(gr_scale(x, 2), -0.5)), GR_F32);
}

int main(int argc, char **argv) {
    gr_context *context = gr_open(argc > 1 ? argv[1] : "auto");
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *neuron = gr_linear_create(model, "neuron", 2, 1);
    gr_optimizer *optimizer = gr_sgd(model, 1, 0.9);

    gr_tensor *points = gr_uniform(context, GR_F32, GR_SHAPE(POINTS, 2), -1, 1);
    gr_tensor *labels = is_above(points);
    for (int step = 0; step <= STEPS && gr_synchronize(context) == GR_OK; step++) {
        gr_scope scope = gr_scope_begin(context);
        // The sigmoid turns the sum into a probability, and the loss is −log of the one that the
        // right answer was given. A coin would score ln 2 = 0.69.
        gr_tensor *probability = gr_sigmoid(gr_linear_forward(neuron, points));
        gr_tensor *loss = gr_binary_cross_entropy(probability, labels);
        gr_module_zero_grad(model);
        gr_backward(loss);
        gr_optimizer_step(optimizer);
        if (step % 100 == 0)
            printf("step %3d  loss %.4f\n", step, gr_item(loss));
        gr_scope_end(scope);
    }

    // The neuron is undecided where a·x + b·y + c = 0: that is the line it has learned.
    float w[2] = {0};
    gr_read(gr_module_find(model, "neuron.weight"), w, sizeof w);
    double c = gr_item(gr_module_find(model, "neuron.bias"));

    gr_tensor *fresh = gr_uniform(context, GR_F32, GR_SHAPE(1000, 2), -1, 1);
    gr_tensor *probability = gr_sigmoid(gr_linear_forward(neuron, fresh));
    gr_tensor *guesses = gr_greater(probability, gr_full(context, GR_F32, GR_SCALAR, 0.5));
    gr_tensor *right = gr_equal(gr_cast(guesses, GR_F32), is_above(fresh));
    double accuracy = gr_item(gr_mean(gr_cast(right, GR_F32), GR_ALL_AXES));

    if (gr_synchronize(context) == GR_OK)
        printf("learned y = %.2f x %+.2f; accuracy on new points: %.1f%%\n", -w[0] / w[1],
               -c / w[1], 100 * accuracy);
    else
        fprintf(stderr, "%s\n", gr_error_message(context));
    gr_close(context);
    return accuracy >= 0.97 ? 0 : 1;
}
