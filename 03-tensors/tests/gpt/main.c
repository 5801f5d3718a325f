// Runs the tests of the transformer's layers on the device named in the first argument. A second
// argument is a pattern that chooses among them.
#include "base/alloc.h"
#include "probe.h"
#include "suite.h"

static const char *device = "ref";

int open_device(void **state) {
    (void)state;
    describe_case("on %s", device);
    context = gr_open(device);
    return gr_synchronize(context) != GR_OK;
}

void overwrite(gr_tensor *parameter, gr_tensor *values) {
    bool recording = gr_record_gradients(context, false);
    gr_assign(parameter, values);
    gr_record_gradients(context, recording);
}

void randomize(gr_tensor *parameter) {
    overwrite(parameter, gr_uniform(context, GR_F32, gr_shape_of(parameter), -0.7, 0.7));
}

static model randomized(model m) {
    for (int i = 0; i < gr_module_size(m.module); i++)
        randomize(gr_module_parameter(m.module, i));
    assert_ok(context);
    return m;
}

model create_model(void) {
    gr_module *module = gr_module_create(context, GR_F32);
    return randomized(
        (model){module, gr_gpt_create_blank(module, VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS)});
}

model create_decoder(const gr_gpt_config *config) {
    gr_module *module = gr_module_create(context, GR_F32);
    return randomized((model){module, gr_gpt_from_config(module, config)});
}

gr_tensor *random_tokens(int64_t batch, int64_t time) {
    return gr_cast(gr_uniform(context, GR_F32, GR_SHAPE(batch, time), 0, VOCABULARY - 0.5), GR_I32);
}

gr_tensor *span(gr_tensor *x, int64_t start, int64_t stop) {
    return gr_slice(x, 1, start, stop, 1);
}

gr_tensor *loss_of(const model *m, gr_tensor *text) {
    return gr_cross_entropy(gr_gpt_forward(m->gpt, span(text, 0, -1)),
                            span(text, 1, gr_shape_of(text).sizes[1]));
}

double train_step(const model *m, gr_optimizer *optimizer, gr_tensor *text) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *loss = loss_of(m, text);
    gr_module_zero_grad(m->module);
    gr_backward(loss);
    gr_optimizer_step(optimizer);
    double value = gr_item(loss);
    gr_scope_end(scope);
    assert_ok(context);
    return value;
}

void assert_same(gr_tensor *got, gr_tensor *expected, double tolerance) {
    double *values = values_of(expected);
    assert_shape(got, gr_shape_of(expected));
    assert_array(got, values, gr_count(expected), tolerance);
    gr_free(values);
}

double largest_difference(gr_tensor *a, gr_tensor *b) {
    gr_tensor *difference = gr_sub(a, b);
    return gr_item(gr_sqrt(gr_max(gr_mul(difference, difference), GR_ALL_AXES)));
}

int main(int argc, char **argv) {
    if (argc > 1)
        device = argv[1];
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    probe found = probe_device(device);
    if (found.exit_status != 0)
        return found.exit_status;
    return gr_run_tests("tests/gpt/") != 0;
}
