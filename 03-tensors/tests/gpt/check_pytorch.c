// The small GPT against PyTorch's, plain and with adapters: see common/peers/make_gpt_fixture.py.
#include "peers/fixture.h"
#include "suite.h"

#include <string.h>

enum { STEPS = 10, WARMUP = 3 };

static gr_fixture fixture;

static gr_shape shape_of(const gr_fixture_array *array) {
    gr_shape shape = {.rank = array->rank};
    memcpy(shape.sizes, array->sizes, sizeof array->sizes);
    return shape;
}

static gr_tensor *load(const char *group, const char *part, gr_dtype dtype) {
    const gr_fixture_array *array = gr_fixture_get(&fixture, group, part);
    describe_case("%s", array->name);
    return tensor_of(context, dtype, shape_of(array), array->values);
}

static void load_weights(const model *m) {
    for (int i = 0; i < gr_module_size(m->module); i++)
        overwrite(gr_module_parameter(m->module, i),
                  load("start", gr_module_name(m->module, i), GR_F32));
}

static gr_tensor *text_of(int step) {
    return gr_reshape(gr_slice(load("start", "tokens", GR_I32), 0, step, step + 1, 1),
                      GR_SHAPE(BATCH, CONTEXT + 1));
}

// The logits, and the gradient of each parameter from number `first` on.
static void check_pass(const char *name, const model *m, int first) {
    gr_tensor *logits = gr_gpt_forward(m->gpt, span(text_of(0), 0, CONTEXT));
    assert_same(logits, load(name, "logits", GR_F32), 1e-5);
    gr_backward(loss_of(m, text_of(0)));
    for (int i = first; i < gr_module_size(m->module); i++)
        assert_same(gr_grad(gr_module_parameter(m->module, i)),
                    load(name, gr_module_name(m->module, i), GR_F32), 1e-5);
}

static void check_losses(const char *name, const model *m, bool scheduled) {
    gr_optimizer *optimizer = gr_adamw(m->module, 0.01);
    if (scheduled)
        gr_optimizer_set(optimizer, GR_CLIP_NORM, 0.9);
    double losses[STEPS];
    for (int step = 0; step < STEPS; step++) {
        if (scheduled)
            gr_optimizer_set(optimizer, GR_LEARNING_RATE,
                             gr_warmup_cosine(step, WARMUP, STEPS, 0.01, 0.001));
        losses[step] = train_step(m, optimizer, text_of(step));
    }
    gr_fixture_expect(gr_fixture_get(&fixture, name, "losses"), losses, STEPS, 1e-5);
}

TEST_ON_DEVICE(a_gpt_agrees_with_pytorch) {
    fixture = gr_fixture_open(GR_FIXTURE_DIR "/pytorch_gpt.txt");
    model m = create_model();
    load_weights(&m);
    check_pass("gpt", &m, 0);
    check_losses("gpt", &m, false);

    load_weights(&m);
    check_losses("scheduled", &m, true);

    int base = gr_module_size(m.module);
    gr_lora_attach(m.module, "c_attn", 2, 3);
    gr_lora_attach(m.module, "c_proj", 2, 3);
    load_weights(&m);
    check_pass("lora", &m, base);
    check_losses("lora", &m, false);
    gr_fixture_close(&fixture);
}
