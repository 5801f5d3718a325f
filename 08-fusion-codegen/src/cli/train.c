// `gradus train`: AdamW on the cross-entropy.
#include "base/alloc.h"
#include "base/file.h"
#include "cli/classifier.h"
#include "cli/training.h"

#include <gradus/loss.h>

#include <inttypes.h>
#include <string.h>

enum { USUAL_BATCH = 128, USUAL_WIDTH = 256, USUAL_EPOCHS = 5, FEWEST_STEPS = 500 };

typedef struct trainer {
    training base;
    classifier model;
    gr_dataset data;
    gr_samples batch;
} trainer;

static gr_tensor *loss_of(training *base, const int64_t *samples, int64_t rows) {
    trainer *self = (trainer *)base;
    gr_samples_gather(&self->data.train, self->data.features, samples, rows, self->batch.inputs,
                      self->batch.labels);
    return gr_cross_entropy(
        logits_of(&self->model, self->batch.inputs, rows),
        gr_from(base->session->context, GR_I32, GR_SHAPE(rows), self->batch.labels));
}

static void save_model(training *base) {
    save_classifier(base->session, &((trainer *)base)->model, base->session->chosen.out);
}

static bool prepare_output(trainer *self) {
    session *s = self->base.session;
    if (!s->chosen.out)
        say(s, "there is no --out, so the model will not be saved");
    if (!s->chosen.out || !s->leads)
        return true;
    if (gr_same_file(s->chosen.data, s->chosen.out))
        return misuse(s, "--out would overwrite --data");
    snprintf(self->base.checkpoint.text, sizeof(gr_path), "%s.checkpoint", s->chosen.out);
    snprintf(self->base.curve.text, sizeof(gr_path), "%s.svg", s->chosen.out);
    return can_write(s->chosen.out, s->error);
}

static bool prepare_model(trainer *self) {
    session *s = self->base.session;
    classifier *model = &self->model;
    size_list hidden = s->chosen.hidden;
    if ((s->chosen.init && !load_classifier(s, model, s->chosen.init)) ||
        !read_for_training(s, model, &self->data))
        return false;
    if (s->chosen.init)
        return hidden.count == 0 ||
               (hidden.count == model->layer_count - 1 &&
                memcmp(hidden.items, model->widths + 1, (size_t)hidden.count * sizeof(int64_t)) ==
                    0) ||
               gr_fail(s->error, GR_INVALID, "%s has other layers than --hidden; leave that out",
                       s->chosen.init);
    hidden = hidden.count ? hidden : (size_list){1, {USUAL_WIDTH}};
    memcpy(model->widths + 1, hidden.items, sizeof hidden.items);
    model->layer_count = hidden.count + 1;
    model->widths[model->layer_count] = (int64_t)json_array_size(model->classes);
    build_classifier(s, model);
    return gr_ok(s->context);
}

static bool plan(trainer *self) {
    training *t = &self->base;
    const options *chosen = &t->session->chosen;
    const gr_samples *samples = &self->data.train;
    int64_t batch = t->batch = given_or(chosen->batch, USUAL_BATCH);
    t->trained = self->model.module;
    t->learning_rate = chosen->learning_rate == NOT_GIVEN ? 1e-3 : chosen->learning_rate;
    t->samples = samples->count;
    t->shuffles = !chosen->no_shuffle;
    t->epoch_steps = gr_divide_up(t->samples, batch);
    int64_t enough = gr_divide_up(FEWEST_STEPS, t->epoch_steps);
    t->steps =
        t->epoch_steps * given_or(chosen->epochs, enough > USUAL_EPOCHS ? enough : USUAL_EPOCHS);
    if (chosen->steps != NOT_GIVEN && (chosen->epochs == NOT_GIVEN || chosen->steps < t->steps))
        t->steps = chosen->steps;
    unsigned data =
        fingerprint(samples->inputs, (size_t)(t->samples * self->data.features) * sizeof(float)) ^
        fingerprint(samples->labels, (size_t)t->samples * sizeof(int32_t));
    snprintf(t->recipe, sizeof t->recipe, "--batch %" PRId64 " --seed %" PRId64 "%s on data %08x",
             batch, chosen->seed, chosen->no_shuffle ? " --no-shuffle" : "", data);
    return gr_samples_alloc(&self->batch, batch < t->samples ? batch : t->samples,
                            self->data.features, t->session->error);
}

// The other devices read the first one's data, and are sent its weights.
static bool add_replicas(trainer *all) {
    for (trainer *self = all + 1; self < all + all->base.session->device_count; self++) {
        follow(&self->base, &self[-1].base);
        self->data = all->data;
        self->model.layer_count = all->model.layer_count;
        memcpy(self->model.widths, all->model.widths, sizeof all->model.widths);
        build_classifier(self->base.session, &self->model);
        self->base.trained = self->model.module;
        if (!gr_samples_alloc(&self->batch, all->batch.count, all->data.features,
                              all->base.session->error))
            return false;
    }
    return true;
}

static json_t *time_epochs(const training *t) {
    json_t *list = json_array();
    double seconds = 0;
    for (int64_t step = t->first; step < t->done; step++) {
        seconds += t->seconds[step];
        if ((step + 1) % t->epoch_steps == 0 || step + 1 == t->done) {
            json_array_append_new(list, json_real(seconds));
            seconds = 0;
        }
    }
    return list;
}

static void report(trainer *self) {
    session *s = self->base.session;
    const gr_samples *test = &self->data.test;
    int32_t *classes = classify(s, &self->model, test);
    int64_t right = 0;
    for (int64_t i = 0; classes && i < test->count; i++)
        right += classes[i] == test->labels[i];
    double accuracy = (double)right / (double)test->count;
    if (classes && s->chosen.json) {
        json_t *result = describe_training(&self->base);
        json_object_set_new(result, "epoch_seconds", time_epochs(&self->base));
        json_object_set_new(result, "test_accuracy", json_real(accuracy));
        print_json(s, result);
    } else if (classes) {
        printf("test accuracy %.2f%% on %" PRId64 " samples\n", 100 * accuracy, test->count);
    }
    gr_free(classes);
}

void train(session *s) {
    trainer *all = take_memory(s, s->device_count, sizeof *all);
    if (!all)
        return;
    all->base = (training){s, .loss_of = loss_of, .on_checkpoint = save_model};
    if (prepare_output(all) && prepare_model(all) && plan(all) && add_replicas(all) &&
        run_training(&all->base) && s->leads)
        report(all);
    for (trainer *self = all; self < all + s->device_count; self++) {
        free_training(&self->base);
        free_classifier(&self->model);
        gr_samples_free(&self->batch);
    }
    gr_dataset_free(&all->data);
    gr_free(all);
}
