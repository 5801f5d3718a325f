// A small GPT learns as well with half-precision storage as in f32, on the device that is named.
#include "support.h"

#include "base/random.h"

#include <gradus/gpt.h>

#include <math.h>

// The vocabulary is odd and long enough for the logits to be padded.
enum { STEPS = 200, VOCABULARY = 259, BATCH = 8, TIME = 16, CHOICES = 3, TEST_BATCHES = 8 };

static const char *device;

// Each token is followed by one of a few at random, so no model's loss can get below log(CHOICES).
static gr_tensor *next_loss(const gr_gpt *gpt, gr_random *random) {
    int32_t text[BATCH][TIME + 1];
    for (int row = 0; row < BATCH; row++) {
        text[row][0] = (int32_t)gr_random_below(random, VOCABULARY);
        for (int t = 0; t < TIME; t++)
            text[row][t + 1] =
                (5 * text[row][t] + (int32_t)gr_random_below(random, CHOICES)) % VOCABULARY;
    }
    gr_tensor *tokens = gr_from(context, GR_I32, GR_SHAPE(BATCH, TIME + 1), text);
    return gr_cross_entropy(gr_gpt_forward(gpt, gr_slice(tokens, 1, 0, TIME, 1)),
                            gr_slice(tokens, 1, 1, TIME + 1, 1));
}

// The loss on fresh text after training.
static double train(gr_precision precision) {
    context = gr_open(device);
    gr_set_precision(context, precision);
    gr_module *module = gr_module_create(context, GR_F32);
    gr_gpt *gpt = gr_gpt_create(module, VOCABULARY, TIME, 32, 2, 2);
    gr_optimizer *optimizer = gr_adamw(module, 0);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1);
    gr_random random = {1};
    double loss = 0;
    for (int step = 0; step < STEPS + TEST_BATCHES; step++) {
        double rate = gr_warmup_cosine(step, 10, STEPS, 1e-2, 0); // 0 for the test's batches
        gr_optimizer_set(optimizer, GR_LEARNING_RATE, rate);
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *batch_loss = next_loss(gpt, &random);
        gr_module_zero_grad(module);
        gr_optimizer_backward(optimizer, batch_loss);
        gr_optimizer_step(optimizer);
        loss += step < STEPS ? 0 : gr_item(batch_loss) / TEST_BATCHES;
        gr_scope_end(scope);
    }
    assert_ok(context);
    gr_close(context);
    return loss;
}

TEST(half_precision_ends_within_two_percent_of_f32) {
    double f32 = train(GR_PRECISION_F32), bf16 = train(GR_PRECISION_BF16),
           f16 = train(GR_PRECISION_F16);
    printf("loss on %s: %.4f in f32, %.4f in bf16, %.4f in f16\n", device, f32, bf16, f16);
    assert_true(f32 < 1.5 * log(CHOICES)); // from log(VOCABULARY), five times as much
    assert_true(bf16 != f32 && f16 != f32);
    assert_true(fabs(bf16 - f32) <= 0.02 * f32);
    assert_true(fabs(f16 - f32) <= 0.02 * f32);
}

int main(int argc, char **argv) {
    device = argc > 1 ? argv[1] : "cpu";
    return RUN_TESTS();
}
