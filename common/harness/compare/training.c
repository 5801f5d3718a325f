// Trains one stage to the end, and measures its accuracy on the test samples.
#include "harness/compare/compare.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/progress.h"
#include "harness/check.h"
#include "harness/workloads/mlp.h"

#include <math.h>

enum { MOST_EPOCH_LINES = 10 };

typedef struct training_loop {
    const gr_dataset *data;
    gr_trainer *trainer;
    gr_random random;
    int64_t *order;     // of the training samples in this epoch
    gr_samples staging; // the batch being trained on
} training_loop;

static int64_t batch_rows(const gr_samples *samples, int64_t first) {
    return samples->count - first < GR_COMPARE_BATCH ? samples->count - first : GR_COMPARE_BATCH;
}

static bool train_epoch(training_loop *self, gr_progress *progress, int64_t done, double *mean_loss,
                        gr_error *error) {
    const gr_samples *train = &self->data->train;
    gr_random_shuffle(&self->random, self->order, (size_t)train->count);
    for (int64_t first = 0; first < train->count; first += GR_COMPARE_BATCH) {
        gr_batch batch = {batch_rows(train, first), self->staging.inputs, self->staging.labels};
        gr_samples_gather(train, self->data->features, self->order + first, batch.rows,
                          self->staging.inputs, self->staging.labels);
        float loss = NAN;
        if (!self->trainer->step(self->trainer, &batch, &loss, error))
            return false;
        if (!isfinite(loss))
            return gr_fail(error, GR_INVALID, "the loss became %g", loss);
        *mean_loss += loss * (double)batch.rows / (double)train->count;
        gr_progress_update(progress, done + first + batch.rows);
    }
    return true;
}

static bool train_epochs(training_loop *self, gr_training *training, gr_error *error) {
    int64_t count = self->data->train.count;
    for (int64_t i = 0; i < count; i++)
        self->order[i] = i;
    int epochs = training->epochs;
    int print_every = (epochs + MOST_EPOCH_LINES - 1) / MOST_EPOCH_LINES;
    gr_progress progress = gr_progress_start(stderr, "training", epochs * count, "samples");
    for (int epoch = 1; epoch <= epochs; epoch++) {
        double loss = 0;
        double start = gr_seconds();
        if (!train_epoch(self, &progress, (epoch - 1) * count, &loss, error)) {
            gr_progress_finish(&progress);
            return gr_error_prefix(error, "epoch %d", epoch);
        }
        double seconds = training->epoch_seconds[epoch - 1] = gr_seconds() - start;
        if (epoch % print_every == 0 || epoch == epochs) {
            gr_progress_finish(&progress);
            printf("epoch %*d/%d  loss %.4f  %.3f s\n", snprintf(NULL, 0, "%d", epochs), epoch,
                   epochs, loss, seconds);
            fflush(stdout);
        }
    }
    return true;
}

static bool measure_accuracy(const training_loop *self, double *accuracy, gr_error *error) {
    const gr_samples *test = &self->data->test;
    int64_t right = 0;
    for (int64_t first = 0; first < test->count; first += GR_COMPARE_BATCH) {
        gr_batch batch = {batch_rows(test, first), test->inputs + first * self->data->features,
                          NULL};
        int32_t classes[GR_COMPARE_BATCH];
        if (!self->trainer->predict(self->trainer, &batch, classes, error))
            return false;
        for (int64_t row = 0; row < batch.rows; row++)
            right += classes[row] == test->labels[first + row];
    }
    *accuracy = (double)right / (double)test->count;
    printf("test accuracy %.2f%%\n", 100 * *accuracy);
    return true;
}

// The comparison checked SGD only, and the epochs' times must come from checked work too.
static bool check_adamw(const gr_target *target, const gr_mlp_problem *problem, const gr_task *task,
                        gr_error *error) {
    float losses[GR_COMPARE_STEPS];
    double max_error = 0;
    gr_job *job =
        gr_checked_mlp(target, problem, task->batches, GR_COMPARE_STEPS, losses, &max_error, error);
    if (job)
        job->destroy(job);
    return job != NULL;
}

bool gr_train(gr_training *training, const gr_target *target, const gr_task *task, int epochs,
              gr_error *error) {
    gr_mlp_problem problem = task->problem;
    problem.adamw = target->stage->has_adamw;
    if (problem.adamw)
        problem.learning_rate = 1e-3;
    *training = (gr_training){*target, problem.adamw ? "AdamW" : "SGD", epochs, NULL, NAN};
    printf("\nTraining %s on %s with %s at %g\n", target->stage->chapter, target->device.name,
           training->optimizer, problem.learning_rate);
    fflush(stdout);

    const gr_dataset *data = task->data;
    training_loop self = {.data = data, .random = {2}};
    self.order = gr_check_alloc(data->train.count, sizeof *self.order, error);
    training->epoch_seconds = gr_check_alloc(epochs, sizeof(double), error);
    if (self.order && training->epoch_seconds &&
        gr_samples_alloc(&self.staging, GR_COMPARE_BATCH, data->features, error) &&
        (!problem.adamw || check_adamw(target, &problem, task, error)))
        self.trainer = target->stage->start_mlp(target->device.name, &problem, error);
    bool ok = self.trainer && train_epochs(&self, training, error) &&
              measure_accuracy(&self, &training->test_accuracy, error);
    if (self.trainer)
        self.trainer->destroy(self.trainer);
    gr_samples_free(&self.staging);
    gr_free(self.order);
    return ok ||
           gr_error_prefix(error, "training %s on %s", target->stage->chapter, target->device.name);
}
