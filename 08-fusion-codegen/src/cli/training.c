// Step number n sees the same samples however often the run has been stopped, and however many
// devices share it.
#include "cli/training.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/svg.h"
#include "cli/replicas.h"
#include "compiler/page.h"
#include "io/checkpoint.h"
#include "threads.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static const char losses_name[] = "gradus.losses", recipe_key[] = "gradus.recipe";

// Seconds between checkpoints: at least these, and this many times what the last one took.
enum { LEAST_PAUSE = 5, PAUSE_FACTOR = 20, EPOCH_LINES = 20 };

static atomic_int interrupted;

static void note_interruption(int number) {
    interrupted = number;
}

bool can_write(const char *path, gr_error *error) {
    gr_output trial;
    bool opened = gr_output_open(&trial, path, error);
    gr_output_abandon(&trial);
    return opened;
}

unsigned fingerprint(const void *bytes, size_t count) {
    return (unsigned)gr_hash(0, bytes, count);
}

static bool make_room(training *self, int64_t steps) {
    size_t capacity = self->capacity;
    double *losses = gr_grow(self->losses, &capacity, (size_t)steps, sizeof *losses);
    self->losses = losses ? losses : self->losses;
    double *seconds =
        losses ? gr_grow(self->seconds, &self->capacity, (size_t)steps, sizeof *seconds) : NULL;
    self->seconds = seconds ? seconds : self->seconds;
    return seconds || gr_no_memory(self->session->error);
}

// ---- Checkpoints

// The last update may have spoiled the weights, though the loss before it was good.
static bool weights_are_finite(training *self) {
    gr_context *context = self->session->context;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *zero = gr_zeros(context, GR_F32, GR_SCALAR);
    for (int i = 0; i < gr_module_size(self->trained); i++) {
        gr_scope inner = gr_scope_begin(context);
        gr_add_to(zero, gr_sum(gr_scale(gr_detach(gr_module_parameter(self->trained, i)), 0),
                               GR_ALL_AXES));
        gr_scope_end(inner);
    }
    bool finite = gr_item(zero) == 0;
    gr_scope_end(scope);
    return finite;
}

static bool diverged(training *self, const char *what, int64_t step) {
    bool kept = *self->checkpoint.text && gr_exists(self->checkpoint.text);
    return gr_fail(self->session->error, GR_INVALID,
                   "%s became NaN or infinite in step %" PRId64 "; try a lower --lr%s%s", what,
                   step, kept ? ". The last good checkpoint is " : "",
                   kept ? self->checkpoint.text : "");
}

static bool save(training *self) {
    session *s = self->session;
    if (!s->leads)
        return true;
    if (!weights_are_finite(self))
        return diverged(self, "the weights", self->done);
    if (!*self->checkpoint.text)
        return true;
    // As bytes, since not every device has f64.
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *losses =
        gr_from(s->context, GR_U8, GR_SHAPE(self->done, sizeof(double)), self->losses);
    gr_checkpoint_save_with(self->optimizer, self->checkpoint.text, self->done,
                            (gr_named_tensor){losses_name, losses},
                            (gr_named_text){recipe_key, self->recipe});
    gr_scope_end(scope);
    if (gr_ok(s->context) && self->on_checkpoint)
        self->on_checkpoint(self);
    gr_svg_series curve = {.y = self->losses, .count = (size_t)self->done};
    return gr_ok(s->context) &&
           gr_svg_line_chart(self->curve.text, (gr_svg_labels){"Training", "step", "loss"}, &curve,
                             1, s->error);
}

static bool resume(training *self) {
    session *s = self->session;
    const char *path = self->checkpoint.text;
    if (!gr_exists(path))
        return gr_fail(s->error, GR_IO,
                       "there is no checkpoint %s; leave out --resume to start afresh", path);
    gr_file *file = gr_file_open(s->context, path);
    const char *recipe = gr_metadata_string(gr_file_metadata(file, recipe_key), 0, NULL);
    if (file && (!recipe || strcmp(recipe, self->recipe) != 0))
        gr_fail(s->error, GR_INVALID,
                "%s is from a run with %.160s, and this one has %s; repeat those, or leave out "
                "--resume",
                path, recipe ? recipe : "other settings", self->recipe);
    gr_checkpoint_load(self->optimizer, path, &self->first);
    gr_scope scope = gr_scope_begin(s->context);
    gr_tensor *losses = gr_file_load(file, losses_name);
    if (losses && gr_shape_of(losses).sizes[0] != self->first)
        gr_fail(s->error, GR_FORMAT, "%s: its losses do not match its steps", path);
    if (gr_ok(s->context) && make_room(self, self->done = self->first))
        gr_read(losses, self->losses, (size_t)self->first * sizeof(double));
    gr_scope_end(scope);
    gr_file_close(file);
    if (s->chosen.learning_rate != NOT_GIVEN)
        gr_optimizer_set(self->optimizer, GR_LEARNING_RATE, self->learning_rate);
    if (gr_ok(s->context))
        fprintf(stderr, "resuming after step %" PRId64 " of %" PRId64 "\n", self->first,
                self->steps);
    return gr_ok(s->context);
}

// ---- Steps

static void shuffle(training *self, int64_t epoch) {
    gr_random seeds = {(uint64_t)self->session->chosen.seed};
    gr_random random = {gr_random_next(&seeds) + (uint64_t)epoch};
    for (int64_t i = 0; i < self->samples; i++)
        self->order[i] = i;
    if (self->shuffles)
        gr_random_shuffle(&random, self->order, (size_t)self->samples);
}

// The loss of this replica's part of the batch, and the share that it has in the whole.
static gr_tensor *loss_of_part(training *self, double *share) {
    int64_t first = self->done % self->epoch_steps * self->batch;
    int64_t rows = gr_smaller(self->batch, self->samples - first);
    gr_range part = gr_share(rows, 1, gr_group_rank(self->group), gr_group_size(self->group));
    *share = (double)(part.end - part.begin) / (double)rows;
    return *share > 0 ? self->loss_of(self, self->order + first + part.begin, part.end - part.begin)
                      : self->loss_of(self, self->order + first, 1);
}

static bool take_step(training *self) {
    gr_context *context = self->session->context;
    double start = gr_seconds();
    if (!make_room(self, self->done + 1))
        return false;
    if (self->done == self->first || self->done % self->epoch_steps == 0)
        shuffle(self, self->done / self->epoch_steps);

    gr_scope outer = gr_scope_begin(context), inner = gr_scope_begin(context);
    double share;
    gr_tensor *loss = gr_scope_return(inner, loss_of_part(self, &share));
    self->stopping = interrupted;
    self->losses[self->done] =
        gr_step_and_vote(self->group, self->optimizer, loss, share, &self->stopping);
    gr_scope_end(outer);
    self->seconds[self->done] = gr_seconds() - start;
    if (!isfinite(self->losses[self->done])) // for all replicas alike
        return self->session->leads && diverged(self, "the loss", self->done + 1);
    self->done++;
    return true;
}

// A line for each epoch, or for a twentieth of the run if epochs are shorter or longer than that.
static void report(const training *self, gr_progress *progress, int64_t *reported) {
    int64_t share = gr_divide_up(self->steps, EPOCH_LINES), epoch = self->epoch_steps;
    int64_t period = epoch <= self->steps ? gr_divide_up(share, epoch) * epoch : share;
    gr_progress_update(progress, self->done - self->first);
    if (self->done % period != 0 && self->done != self->steps)
        return;
    double loss = 0, seconds = 0;
    for (int64_t step = *reported; step < self->done; step++)
        loss += self->losses[step], seconds += self->seconds[step];
    gr_progress_finish(progress);
    fprintf(stderr, "step %" PRId64 "/%" PRId64 "  epoch %.3g  loss %.4f  %.2f s\n", self->done,
            self->steps, (double)self->done / (double)epoch,
            loss / (double)(self->done - *reported), seconds);
    *reported = self->done;
}

static bool start(training *self) {
    session *s = self->session;
    self->order = take_memory(s, self->samples, sizeof *self->order);
    self->optimizer = gr_adamw(self->trained, self->learning_rate);
    if (!*self->checkpoint.text)
        return gr_ok(s->context) &&
               (!s->chosen.resume || s->chosen.out ||
                misuse(s, "--resume needs the --out of the run to go on with"));
    return gr_ok(s->context) && can_write(self->checkpoint.text, s->error) &&
           can_write(self->curve.text, s->error) && (!s->chosen.resume || resume(self));
}

static bool take_steps(training *self) {
    gr_progress progress =
        gr_progress_start(stderr, "training", self->steps - self->first, "steps");
    double due = gr_seconds() + LEAST_PAUSE + 1e-6 * (double)gr_module_weights(self->trained);
    int64_t reported = self->done = self->first;
    bool ok = true;
    while (ok && self->done < self->steps && !self->stopping && (ok = take_step(self))) {
        if (self->session->leads)
            report(self, &progress, &reported);
        double now = gr_seconds();
        if (now > due && self->done < self->steps) {
            ok = save(self);
            due = gr_seconds() + fmax(LEAST_PAUSE, PAUSE_FACTOR * (gr_seconds() - now));
        }
    }
    gr_progress_finish(&progress);
    return ok;
}

static void run_replica(gr_group *group, void *first) {
    training *self = first;
    while (self->session->context != gr_group_context(group))
        self = self->next;
    self->group = group;
    if (!start(self) || !join_replicas(self) || !take_steps(self) || !save(self))
        return;
    if (self->done >= self->steps)
        describe_replicas(self);
    else if (self->session->leads)
        gr_fail(self->session->error, GR_INVALID, "interrupted after step %" PRId64 "%s",
                self->done,
                *self->checkpoint.text ? "; add --resume to the same command to go on"
                                       : "; with no --out, nothing is saved");
}

void follow(training *next, training *last) {
    *next = *last;
    next->session = last->session + 1;
    next->checkpoint = next->curve = (gr_path){""};
    last->next = next;
}

bool run_training(training *self) {
    gr_context *contexts[GR_MOST_MEMBERS];
    int count = 1;
    contexts[0] = self->session->context;
    for (const training *replica = self->next; replica; replica = replica->next)
        contexts[count++] = replica->session->context;
    // A second Ctrl-C ends the program at once.
    struct sigaction action = {.sa_handler = note_interruption,
                               .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return gr_group_run_in(self->session->world, contexts, count, run_replica, self) == GR_OK;
}

void free_training(training *self) {
    gr_free(self->order);
    gr_free(self->losses);
    gr_free(self->seconds);
    json_decref(self->replicas);
}

json_t *describe_training(const training *self) {
    const double *losses = self->losses ? self->losses + self->first : NULL;
    return json_pack("{ss sO* sI so}", "device", gr_device_name(self->session->context), "replicas",
                     self->replicas, "first_step", (json_int_t)self->first, "losses",
                     json_of_reals(losses, self->done - self->first));
}
