// Learns y = 3x on each device that the arguments name, and saves the slope. It is C and C++ alike.
#include <gradus/gradus.h>

static int learn(const char *device) {
    const float inputs[] = {-1, 1, 2};
    const gr_shape three = {1, {3}}, one = {1, {1}};
    gr_context *context = gr_open(device);
    gr_module *model = gr_module_create(context, GR_F32);
    gr_tensor *slope = gr_module_add(model, "slope", gr_zeros(context, GR_F32, one));
    gr_tensor *x = gr_from(context, GR_F32, three, inputs);
    gr_optimizer *optimizer = gr_sgd(model, 0.2, 0);
    for (int step = 0; step < 10; step++) {
        gr_scope scope = gr_scope_begin(context);
        gr_module_zero_grad(model);
        gr_backward(gr_mse(gr_mul(x, slope), gr_scale(x, 3)));
        gr_optimizer_step(optimizer);
        gr_scope_end(scope);
    }
    gr_module_save(model, "slope.safetensors");
    double learnt = gr_item(slope);
    printf("%s: %.3f %s\n", device, learnt, gr_error_message(context));
    gr_close(context);
    return learnt > 2.999 && learnt < 3.001;
}

int main(int argc, char **argv) {
    int failures = argc < 2;
    for (int i = 1; i < argc; i++)
        failures += !learn(argv[i]);
    return failures != 0;
}
