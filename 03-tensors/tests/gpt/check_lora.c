// Attaching, training and merging adapters.
#include "optim/optimizer.h"
#include "suite.h"

#include <math.h>

enum { BASE = 4 + 12 * LAYERS }; // how many parameters the plain GPT has

TEST_ON_DEVICE(a_new_adapter_changes_nothing) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *before = gr_gpt_forward(m.gpt, tokens);
    gr_lora_attach(m.module, "h.1.mlp.c_fc", 3, 6);
    assert_int_equal(gr_module_size(m.module), BASE + 2);
    assert_shape(gr_module_find(m.module, "h.1.mlp.c_fc.lora_A.weight"), GR_SHAPE(3, 8));
    assert_shape(gr_module_find(m.module, "h.1.mlp.c_fc.lora_B.weight"), GR_SHAPE(32, 3));
    assert_same(gr_gpt_forward(m.gpt, tokens), before, 1e-6);
}

TEST_ON_DEVICE(the_base_has_no_gradient_no_state_and_no_change) {
    model m = create_model();
    gr_optimizer *optimizer = gr_adamw(m.module, 0.02);
    gr_tensor *text = random_tokens(BATCH, CONTEXT + 1), *before[BASE];
    train_step(&m, optimizer, text); // so that there is state to drop
    gr_lora_attach(m.module, "c_attn", 2, 4);
    for (int i = 0; i < BASE; i++)
        before[i] = gr_copy(gr_module_parameter(m.module, i));

    double first = train_step(&m, optimizer, text), last = first;
    for (int step = 0; step < 10; step++)
        last = train_step(&m, optimizer, text);
    assert_true(last < first - 0.01);
    for (int i = 0; i < BASE; i++) {
        assert_same(gr_module_parameter(m.module, i), before[i], 0);
        assert_null(gr_module_parameter(m.module, i)->node);
        assert_null(optimizer->moments[i].of[0]);
    }
    assert_non_null(optimizer->moments[BASE].of[0]);
}

TEST_ON_DEVICE(merging_keeps_the_logits_and_leaves_a_plain_model) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *plain = gr_gpt_forward(m.gpt, tokens);
    gr_lora_attach(m.module, "c_attn", 2, 3);
    gr_lora_attach(m.module, "c_proj", 4, 2);
    assert_int_equal(gr_module_size(m.module), BASE + 6 * LAYERS);
    for (int i = BASE; i < gr_module_size(m.module); i++)
        randomize(gr_module_parameter(m.module, i));
    gr_tensor *adapted = gr_gpt_forward(m.gpt, tokens);
    assert_true(largest_difference(adapted, plain) > 0.01);

    gr_lora_merge(m.module);
    assert_same(gr_gpt_forward(m.gpt, tokens), adapted, 1e-5);
    assert_int_equal(gr_module_size(m.module), BASE);
    assert_int_equal(gr_module_trained_weights(m.module), gr_module_weights(m.module));
}

// The second adapters take the numbers of the first, with other shapes.
static double train_across_a_merge(bool keep_optimizer) {
    gr_seed(context, 1);
    model m = create_model();
    gr_tensor *text = random_tokens(BATCH, CONTEXT + 1);
    gr_lora_attach(m.module, "c_attn", 2, 4);
    gr_optimizer *optimizer = gr_adamw(m.module, 0.02);
    double loss = 0;
    for (int step = 0; step < 9; step++) {
        if (step == 3)
            gr_lora_merge(m.module);
        if (step == 6)
            gr_lora_attach(m.module, "c_fc", 3, 4);
        if (step % 3 == 0 && !keep_optimizer)
            optimizer = gr_adamw(m.module, 0.02);
        loss = train_step(&m, optimizer, text);
    }
    return loss;
}

TEST_ON_DEVICE(an_optimizer_starts_afresh) {
    assert_close(train_across_a_merge(true), train_across_a_merge(false), 1e-6);
}

TEST_ON_DEVICE(rank_16_trains_a_64th_of_2048_squared) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear_create(module, "layer", 2048, 2048);
    double base = (double)gr_module_weights(module);
    gr_lora_attach(module, "layer", 16, 32);
    assert_int_equal(gr_module_trained_weights(module), 65536);
    assert_close(100 * (double)gr_module_trained_weights(module) / base, 1.56, 0.005);
}

TEST_ON_DEVICE(bad_adapters_are_refused) {
    model m = create_model();
    assert_refused(gr_lora_merge(m.module), "the module has no adapter");
    assert_refused(gr_lora_attach(m.module, "proj", 2, 2), "no linear layer is named \"proj\"");
    assert_refused(gr_lora_attach(m.module, "wte", 2, 2), "no linear layer");
    assert_refused(gr_lora_attach(m.module, NULL, 2, 2), "no linear layer");
    assert_refused(gr_lora_attach(m.module, "c_fc", 0, 2), "the rank must be from 1");
    assert_refused(gr_lora_attach(m.module, "c_fc", 2, NAN), "alpha must be finite");
    assert_int_equal(gr_module_trained_weights(m.module), gr_module_weights(m.module));
    gr_lora_attach(m.module, "h.1.mlp.c_fc", 2, 2);
    assert_refused(gr_lora_attach(m.module, "c_fc", 2, 2), "\"h.1.mlp.c_fc\" has an adapter");
    assert_int_equal(gr_module_size(m.module), BASE + 2);
}
