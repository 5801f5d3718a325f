// `gradus train`: AdamW on the cross-entropy, or for a regression on the squared error.
#include "app/checkpoints.h"
#include "app/classifier.h"
#include "app/loop.h"
#include "base/alloc.h"
#include "base/file.h"

#include <gradus/file.h>
#include <gradus/loss.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { USUAL_BATCH = 128, USUAL_WIDTH = 256, USUAL_EPOCHS = 5, FEWEST_STEPS = 500 };

typedef struct trainer {
    training base;
    classifier model;
    examples data;
    gr_samples batch;
    float *batch_targets;
    bool is_literal; // it goes on with a run of format version 1
} trainer;

static gr_tensor *loss_of(training *base, const int64_t *samples, int64_t rows) {
    trainer *self = (trainer *)base;
    gr_context *context = base->session->context;
    const gr_schema *schema = &self->model.schema;
    const double *targets = self->data.train_targets;
    gr_samples_gather(&self->data.sets.train, self->model.widths[0], samples, rows,
                      self->batch.inputs, self->batch.labels);
    gr_tensor *outputs = forward(&self->model, self->batch.inputs, rows);
    if (!targets)
        return gr_cross_entropy(outputs,
                                gr_from(context, GR_I32, GR_SHAPE(rows), self->batch.labels));
    for (int64_t i = 0; i < rows; i++)
        self->batch_targets[i] =
            (float)((targets[samples[i]] - schema->target_mean) / schema->target_deviation);
    return gr_mse(outputs, gr_from(context, GR_F32, GR_SHAPE(rows, 1), self->batch_targets));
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
    snprintf(self->base.result.text, sizeof(gr_path), "%s", s->chosen.out);
    snprintf(self->base.checkpoint.text, sizeof(gr_path), "%s.checkpoint", s->chosen.out);
    snprintf(self->base.curve.text, sizeof(gr_path), "%s.svg", s->chosen.out);
    return claim_files(&self->base);
}

// A recipe from format version 1 calls a table "data". Its checksum is of what the rules of that
// version made of the table, so they must be kept to.
static bool resumes_version_1(session *s) {
    gr_path path;
    snprintf(path.text, sizeof path.text, "%s.checkpoint", s->chosen.out ? s->chosen.out : "");
    if (!s->chosen.resume || !s->chosen.out || !gr_exists(path.text))
        return false;
    gr_file *file = gr_file_open(s->context, path.text);
    const char *recipe = gr_metadata_string(gr_file_metadata(file, "gradus.recipe"), 0, NULL);
    bool is_old = recipe && strstr(recipe, " on data ");
    gr_file_close(file);
    return is_old;
}

static bool prepare_model(trainer *self) {
    session *s = self->base.session;
    classifier *model = &self->model;
    gr_size_list hidden = s->chosen.hidden;
    self->is_literal = resumes_version_1(s);
    if (!gr_ok(s->context) || (s->chosen.init && !load_classifier(s, model, s->chosen.init)) ||
        !read_for_training(s, model, self->is_literal, &self->data))
        return false;
    if (s->chosen.init)
        return hidden.count == 0 ||
               (hidden.count == model->layer_count - 1 &&
                memcmp(hidden.items, model->widths + 1, (size_t)hidden.count * sizeof(int64_t)) ==
                    0) ||
               gr_fail(s->error, GR_INVALID, "%s has other layers than --hidden; leave that out",
                       s->chosen.init);
    hidden = hidden.count ? hidden : (gr_size_list){1, {USUAL_WIDTH}};
    memcpy(model->widths + 1, hidden.items, sizeof hidden.items);
    model->layer_count = hidden.count + 1;
    model->widths[model->layer_count] =
        self->data.train_targets ? 1 : (int64_t)json_array_size(gr_classes_of(&model->schema));
    build_classifier(s, model);
    return gr_ok(s->context);
}

static bool make_batch(trainer *self, int64_t rows, session *s) {
    self->batch_targets = take_memory(s, rows, sizeof(float));
    return self->batch_targets &&
           gr_samples_alloc(&self->batch, rows, self->model.widths[0], s->error);
}

static bool plan(trainer *self) {
    training *t = &self->base;
    const options *chosen = &t->session->chosen;
    const gr_samples *samples = &self->data.sets.train;
    const double *targets = self->data.train_targets;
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
        fingerprint(samples->inputs, (size_t)(t->samples * self->model.widths[0]) * sizeof(float)) ^
        (targets ? fingerprint(targets, (size_t)t->samples * sizeof *targets)
                 : fingerprint(samples->labels, (size_t)t->samples * sizeof(int32_t)));
    snprintf(t->recipe, sizeof t->recipe, "--batch %" PRId64 " --seed %" PRId64 "%s on %s %08x",
             batch, chosen->seed, chosen->no_shuffle ? " --no-shuffle" : "",
             self->is_literal || gr_is_folder(chosen->data) ? "data" : "table", data);
    silence_idle_inputs(t->session, &self->model);
    return gr_ok(t->session->context) &&
           make_batch(self, batch < t->samples ? batch : t->samples, t->session);
}

// The other devices read the first one's data and schema, and are sent its weights.
static bool add_replicas(trainer *all) {
    for (trainer *self = all + 1; self < all + all->base.session->device_count; self++) {
        follow(&self->base, &self[-1].base);
        self->data = all->data;
        self->model = all->model;
        build_classifier(self->base.session, &self->model);
        self->base.trained = self->model.module;
        if (!make_batch(self, all->batch.count, all->base.session))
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

static void report_accuracy(const trainer *self, const float *outputs, json_t *result) {
    const gr_samples *test = &self->data.sets.test;
    int64_t right = 0;
    for (int64_t i = 0; i < test->count; i++)
        right += class_of(&self->model, outputs, i) == test->labels[i];
    double accuracy = (double)right / (double)test->count;
    if (self->base.session->chosen.json)
        json_object_set_new(result, "test_accuracy", json_real(accuracy));
    else
        printf("test accuracy %.2f%% on %" PRId64 " samples\n", 100 * accuracy, test->count);
}

// R² is the part of the targets' variance that the model explains. They may have none.
static void report_error(const trainer *self, const float *outputs, json_t *result) {
    const double *targets = self->data.test_targets;
    int64_t count = self->data.sets.test.count;
    double mean = 0, errors = 0, deviations = 0;
    for (int64_t i = 0; i < count; i++)
        mean += (targets[i] - mean) / (double)(i + 1);
    for (int64_t i = 0; i < count; i++) {
        errors += pow(value_of(&self->model, outputs, i) - targets[i], 2);
        deviations += pow(targets[i] - mean, 2);
    }
    double rmse = sqrt(errors / (double)count), r2 = deviations > 0 ? 1 - errors / deviations : NAN;
    if (self->base.session->chosen.json) {
        json_object_set_new(result, "test_rmse", isfinite(rmse) ? json_real(rmse) : json_null());
        json_object_set_new(result, "test_r2", isfinite(r2) ? json_real(r2) : json_null());
    } else {
        printf("test RMSE %.6g and R² %.3f on %" PRId64 " samples\n", rmse, r2, count);
    }
}

static void report(trainer *self) {
    session *s = self->base.session;
    float *outputs = outputs_of(s, &self->model, &self->data.sets.test);
    if (!outputs)
        return;
    json_t *result = s->chosen.json ? describe_training(&self->base) : NULL;
    if (result)
        json_object_set_new(result, "epoch_seconds", time_epochs(&self->base));
    (self->data.test_targets ? report_error : report_accuracy)(self, outputs, result);
    if (s->chosen.json)
        print_json(s, result);
    gr_free(outputs);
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
        gr_free(self->batch_targets);
        gr_samples_free(&self->batch);
    }
    gr_schema_free(&all->model.schema);
    free_examples(&all->data);
    gr_free(all);
}
