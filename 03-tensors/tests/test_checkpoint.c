// Saved weights and checkpoints, on the device that the argument names.
#include "optim/optimizer.h"
#include "probe.h"
#include "support.h"

#include "base/alloc.h"

#include <gradus/checkpoint.h>
#include <gradus/file.h>

#include <unistd.h>

static const char *device = "ref";
static char path[64];

typedef enum method { ADAMW, ADAMW_IN_F16, MOMENTUM_SGD, METHOD_COUNT } method;

typedef struct run {
    gr_context *owner;
    gr_module *module;
    gr_linear *first, *second;
    gr_optimizer *optimizer;
} run;

static run start(method how, uint64_t seed, int64_t hidden) {
    run r = {.owner = gr_open(device)};
    gr_seed(r.owner, seed);
    gr_set_precision(r.owner, how == ADAMW_IN_F16 ? GR_PRECISION_F16 : GR_PRECISION_F32);
    r.module = gr_module_create(r.owner, GR_F32);
    r.first = gr_linear_create(r.module, "0", 3, hidden);
    r.second = gr_linear_create(r.module, "2", hidden, 2);
    gr_module_freeze(r.module, "0.bias", true);
    r.optimizer = how == MOMENTUM_SGD ? gr_sgd(r.module, 0.1, 0.5) : gr_adamw(r.module, 0.1);
    return r;
}

// The batches and the dropout masks come from the context's random numbers.
static void train(const run *r, int64_t from, int64_t to) {
    for (int64_t step = from; step < to; step++) {
        gr_scope scope = gr_scope_begin(r->owner);
        if (step == 1) {
            gr_optimizer_set(r->optimizer, GR_LEARNING_RATE, 0.1 / 3);
            gr_optimizer_set(r->optimizer, GR_CLIP_NORM, 0.7);
        }
        gr_tensor *x = gr_uniform(r->owner, GR_F32, GR_SHAPE(4, 3), -1, 1);
        gr_tensor *hidden = gr_dropout(gr_tanh(gr_linear_forward(r->first, x)), 0.25);
        gr_tensor *target = gr_scale(gr_slice(x, 1, 0, 2, 1), 40);
        gr_module_zero_grad(r->module);
        gr_optimizer_backward(r->optimizer, gr_mse(gr_linear_forward(r->second, hidden), target));
        gr_optimizer_step(r->optimizer);
        gr_scope_end(scope);
    }
    assert_ok(r->owner);
}

static bool same_weights(const run *a, const run *b) {
    bool same = true;
    for (int i = 0; i < gr_module_size(a->module); i++) {
        gr_tensor *parameter = gr_module_parameter(a->module, i);
        double *x = values_of(parameter), *y = values_of(gr_module_parameter(b->module, i));
        for (int64_t j = 0; j < gr_count(parameter); j++)
            same = same && x[j] == y[j];
        gr_free(x);
        gr_free(y);
    }
    return same;
}

TEST(a_resumed_run_ends_bit_equal) {
    const int64_t stops[] = {0, 2, 9}, end = 12; // in f16, the first steps overflow
    for (method how = 0; how < METHOD_COUNT; how++) {
        run whole = start(how, 1, 5);
        train(&whole, 0, end);
        for (size_t i = 0; i < GR_COUNT(stops); i++) {
            run before = start(how, 1, 5), after = start(how, 2, 5);
            train(&before, 0, stops[i]);
            assert_int_equal(gr_checkpoint_save(before.optimizer, path, stops[i]), GR_OK);
            assert_false(same_weights(&before, &whole));
            gr_close(before.owner);

            if (stops[i] == 0) // state that the checkpoint lacks must go
                train(&after, 0, 3);
            const gr_tensor *moment = stops[i] == 0 ? after.optimizer->moments[0].of[0] : NULL;
            int64_t place = -1;
            gr_checkpoint_load(after.optimizer, path, &place);
            if (moment) // but in place, where a replay would look for it
                assert_ptr_equal(after.optimizer->moments[0].of[0], moment);
            assert_int_equal(place, stops[i]);
            assert_values(gr_grad(gr_module_find(after.module, "2.bias")), 0, 0, 0);
            train(&after, place, end);
            assert_true(same_weights(&after, &whole));
            assert_close(gr_optimizer_loss_scale(after.optimizer),
                         gr_optimizer_loss_scale(whole.optimizer), 0);
            gr_close(after.owner);
        }
        gr_close(whole.owner);
    }
}

// The sample is this file's ADAMW_IN_F16 run from seed 1, saved after 9 steps.
TEST(format_version_1_opens) {
    run whole = start(ADAMW_IN_F16, 1, 5), resumed = start(ADAMW_IN_F16, 2, 5);
    int64_t place = 0;
    gr_checkpoint_load(resumed.optimizer,
                       gr_source_path(GR_SAMPLE_DIR "/checkpoint-v1.safetensors"), &place);
    assert_int_equal(place, 9);
    train(&whole, 0, 12);
    train(&resumed, place, 12);
    for (int i = 0; i < gr_module_size(whole.module); i++) {
        double *values = values_of(gr_module_parameter(whole.module, i));
        gr_tensor *parameter = gr_module_parameter(resumed.module, i);
        assert_array(parameter, values, gr_count(parameter), 1e-4);
        gr_free(values);
    }
    gr_close(whole.owner);
    gr_close(resumed.owner);
}

TEST(weights_load_from_either_kind_of_file) {
    run source = start(ADAMW, 1, 5);
    for (int kind = 0; kind < 2; kind++) {
        run target = start(MOMENTUM_SGD, 2, 5);
        train(&source, 0, 1);
        if (kind == 0)
            gr_module_save(source.module, path);
        else
            gr_checkpoint_save(source.optimizer, path, 1);
        assert_int_equal(gr_module_load(target.module, path), GR_OK);
        assert_true(same_weights(&source, &target));
        gr_close(target.owner);
    }
    gr_close(source.owner);
}

TEST(a_file_that_does_not_fit_changes_nothing) {
    run r = start(ADAMW, 1, 5), twin = start(ADAMW, 1, 5);
    run wider = start(ADAMW, 2, 6), other = start(MOMENTUM_SGD, 2, 5);
    context = r.owner;
    int64_t place = 77;

    gr_checkpoint_save(wider.optimizer, path, 0);
    assert_refused(gr_checkpoint_load(r.optimizer, path, &place),
                   "tensor \"0.weight\" has shape [6, 3], but the model needs [5, 3]");
    gr_checkpoint_save(other.optimizer, path, 0);
    assert_refused(gr_checkpoint_load(r.optimizer, path, &place),
                   "it was saved from \"SGD\", and this optimizer is AdamW");
    gr_module_save(other.module, path);
    assert_refused(gr_checkpoint_load(r.optimizer, path, &place), "it is no checkpoint");
    gr_save_safetensors(context, path, NULL, 0, &(gr_named_text){"gradus.checkpoint", "2"}, 1);
    assert_refused(gr_checkpoint_load(r.optimizer, path, &place), "format version 2");
    assert_refused(gr_module_load(r.module, path), "there is no tensor \"0.weight\"");

    gr_linear_create(other.module, "4", 2, 2);
    gr_module_save(other.module, path);
    assert_refused(gr_module_load(r.module, path), "the model has no parameter for tensor \"4.");

    assert_int_equal(truncate(path, 600), 0);
    assert_refused(gr_module_load(r.module, path), path);
    assert_refused(gr_checkpoint_save(r.optimizer, "no such folder/x", 0), "no such folder/x");

    assert_int_equal(place, 77);
    train(&r, 0, 2);
    train(&twin, 0, 2);
    assert_true(same_weights(&r, &twin));
    gr_context *owners[] = {r.owner, twin.owner, wider.owner, other.owner};
    for (size_t i = 0; i < GR_COUNT(owners); i++)
        gr_close(owners[i]);
}

int main(int argc, char **argv) {
    if (argc > 1)
        device = argv[1];
    probe found = probe_device(device);
    if (found.exit_status != 0)
        return found.exit_status;
    snprintf(path, sizeof path, "checkpoint-%ld.safetensors", (long)getpid());
    int failed = RUN_TESTS();
    unlink(path);
    return failed;
}
