// The layers' parameters, starting values and refusals, and a GPT's training step.
#include "base/alloc.h"
#include "suite.h"

#include <math.h>
#include <string.h>

static double root_mean_square(gr_tensor *x) {
    return sqrt(gr_item(gr_mean(gr_mul(x, x), GR_ALL_AXES)));
}

TEST_ON_DEVICE(an_embedding_and_a_layer_norm_work_alone) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_embedding_create(module, "large", 100, 100);
    assert_close(root_mean_square(gr_module_find(module, "large.weight")), 1, 0.05);

    gr_embedding *table = gr_embedding_create(module, "table", 3, 2);
    overwrite(gr_module_find(module, "table.weight"), F32(GR_SHAPE(3, 2), 1, 3, 0, 0, 9, 5));
    gr_tensor *rows = gr_embedding_forward(table, gr_cast(VECTOR(2, 0), GR_I64));
    assert_values(rows, 0, 9, 5, 1, 3);
    assert_values(gr_layer_norm_forward(gr_layer_norm_create(module, "norm", 2), rows), 1e-5, 1, -1,
                  -1, 1);
}

TEST_ON_DEVICE(a_gpt_has_the_names_and_spread_of_gpt2) {
    static const char *const layers[] = {"ln_1", "attn.c_attn", "attn.c_proj",
                                         "ln_2", "mlp.c_fc",    "mlp.c_proj"};
    static const double spreads[] = {1, 0.02, 0.01, 1, 0.02, 0.01};
    gr_module *module = gr_module_create(context, GR_F32);
    gr_gpt_create(module, 100, 100, 64, 4, 2);
    assert_int_equal(gr_module_size(module), 28);
    for (int i = 0; i < 28; i++) {
        char name[64];
        const char *field = i % 2 ? "bias" : "weight";
        double spread = i % 2 ? 0 : 1;
        if (i < 2) {
            snprintf(name, sizeof name, "%s.weight", i == 0 ? "wte" : "wpe");
            spread = 0.02;
        } else if (i < 26) {
            snprintf(name, sizeof name, "h.%d.%s.%s", (i - 2) / 12, layers[(i - 2) / 2 % 6], field);
            spread *= spreads[(i - 2) / 2 % 6];
        } else {
            snprintf(name, sizeof name, "ln_f.%s", field);
        }
        assert_string_equal(gr_module_name(module, i), name);
        assert_close(root_mean_square(gr_module_parameter(module, i)), spread, 0.05 * spread);
    }
}

TEST_ON_DEVICE(dropout_follows_the_seed) {
    model m = create_model();
    gr_tensor *tokens = random_tokens(BATCH, CONTEXT), *plain = gr_gpt_forward(m.gpt, tokens);
    gr_gpt_set_dropout(m.gpt, 0.25);
    gr_seed(context, 7);
    gr_tensor *dropped = gr_gpt_forward(m.gpt, tokens);
    assert_true(largest_difference(dropped, plain) > 0.01);
    assert_true(largest_difference(dropped, gr_gpt_forward(m.gpt, tokens)) > 0.01);
    gr_seed(context, 7);
    assert_same(gr_gpt_forward(m.gpt, tokens), dropped, 1e-6);
    gr_gpt_set_dropout(m.gpt, 0);
    assert_same(gr_gpt_forward(m.gpt, tokens), plain, 1e-6);
}

TEST_ON_DEVICE(a_warm_gpt_step_allocates_nothing) {
    model m = create_model();
    gr_optimizer *optimizer = gr_adamw(m.module, 0.01);
    gr_optimizer_set(optimizer, GR_CLIP_NORM, 1);
    gr_gpt_set_dropout(m.gpt, 0.1);
    gr_tensor *text = random_tokens(BATCH, CONTEXT + 1);
    uint64_t warm = 0;
    for (int step = 0; step < 6; step++) {
        if (step == 3)
            warm = gr_allocation_count();
        train_step(&m, optimizer, text);
    }
    assert_int_equal(gr_allocation_count(), warm);
}

TEST_ON_DEVICE(bad_sizes_are_refused_and_add_nothing) {
    gr_module *module = gr_module_create(context, GR_F32);
    assert_refused(gr_gpt_create(module, 0, 4, 8, 2, 1), "gr_gpt_create: the vocabulary must be");
    assert_refused(gr_gpt_create(module, 5, -4, 8, 2, 1), "the context must be");
    assert_refused(gr_gpt_create(module, 5, 4, INT64_MAX, 1, 1), "the width must be");
    assert_refused(gr_gpt_create(module, 5, 4, 8, 0, 1), "the number of heads must be");
    assert_refused(gr_gpt_create(module, 5, 4, 8, 2, 0), "the number of layers must be");
    assert_refused(gr_block_create(module, "b", 8, 3), "a width of 8 does not divide into 3 heads");
    assert_refused(gr_attention_create(module, NULL, 8, 2), "the name is NULL");
    assert_refused(gr_embedding_create(module, "e", 0, 2), "the number of rows must be");
    assert_refused(gr_layer_norm_create(module, "n", 0), "the width must be");
    char name[300] = "";
    memset(name, 'x', sizeof name - 1);
    assert_refused(gr_block_create(module, name, 8, 2), "is too long");
    assert_int_equal(gr_module_size(module), 0);
}

TEST_ON_DEVICE(bad_inputs_are_refused) {
    model m = create_model();
    assert_refused(gr_gpt_forward(m.gpt, random_tokens(1, 7)),
                   "gr_gpt_forward(i32 [1, 7]): a sequence of 7 tokens is longer than the context");
    assert_refused(gr_gpt_forward(m.gpt, random_tokens(1, 0)), "at least one");
    assert_refused(gr_gpt_forward(m.gpt, gr_arange(context, GR_I32, 3)), "[batch, time]");
    assert_refused(gr_gpt_next(m.gpt, F32(GR_SHAPE(1, 1), 0), NULL), "must be integers");
    assert_refused(gr_gpt_forward(m.gpt, gr_full(context, GR_I32, GR_SHAPE(1, 1), 11)),
                   "11 is out of range");
    assert_refused(gr_gpt_forward(NULL, random_tokens(1, 1)), "is NULL");
    assert_refused(gr_gpt_set_dropout(m.gpt, 1), "below 1");
    assert_refused(
        gr_attention_forward(gr_attention_create(m.module, "a", 4, 2), VECTOR(1, 2, 3, 4), 0, NULL),
        "the input must be [batch, time, 4]");
}
