// Step number n sees the same samples however often the run has been stopped, and however many
// devices share it.
#include "app/loop.h"

#include "app/checkpoints.h"
#include "app/replicas.h"
#include "app/signals.h"
#include "base/clock.h"
#include "base/progress.h"
#include "base/random.h"
#include "threads.h"

#include <inttypes.h>
#include <math.h>

// Seconds between checkpoints: at least these, and this many times what the last one took.
enum { LEAST_PAUSE = 5, PAUSE_FACTOR = 20, EPOCH_LINES = 20 };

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
    if (!make_room_for_steps(self, self->done + 1))
        return false;
    if (self->done == self->first || self->done % self->epoch_steps == 0)
        shuffle(self, self->done / self->epoch_steps);

    gr_scope outer = gr_scope_begin(context), inner = gr_scope_begin(context);
    double share;
    gr_tensor *loss = gr_scope_return(inner, loss_of_part(self, &share));
    self->stopping = is_interrupted();
    self->losses[self->done] =
        gr_step_and_vote(self->group, self->optimizer, loss, share, &self->stopping);
    const char *spoiled = isfinite(self->losses[self->done]) ? NULL : "the loss";
    if (self->session->error->status == GR_NOT_FINITE) { // for all replicas alike
        gr_clear_error(self->session->context);
        spoiled = isfinite(gr_item(loss)) ? "the gradient" : "the loss";
    }
    gr_scope_end(outer);
    self->seconds[self->done] = gr_seconds() - start;
    if (spoiled)
        return self->session->leads && diverged(self, spoiled, self->done + 1);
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
    return gr_ok(s->context) && (!s->chosen.resume || resume_run(self));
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
            ok = save_run(self);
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
    if (!start(self) || !join_replicas(self) || !take_steps(self) || !save_run(self))
        return;
    if (self->done >= self->steps)
        describe_replicas(self);
    else if (self->session->leads)
        gr_fail(self->session->error, GR_INVALID, "interrupted after step %" PRId64 "%s",
                self->done,
                *self->checkpoint.text ? "; add --resume to the same command to go on"
                                       : "; with no --out, nothing is saved");
}

bool run_training(training *self) {
    gr_context *contexts[GR_MOST_RANKS];
    int count = 1;
    contexts[0] = self->session->context;
    for (const training *replica = self->next; replica; replica = replica->next)
        contexts[count++] = replica->session->context;
    catch_interruptions();
    return gr_group_run_in(self->session->world, contexts, count, run_replica, self) == GR_OK;
}
