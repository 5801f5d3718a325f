// The loop that `train` and `finetune` share: progress, checkpoints, Ctrl-C and the loss curve.
#pragma once

#include "cli/session.h"
#include "gpt2/files.h"

#include <gradus/optimizer.h>

typedef struct training training;

// A command's own struct starts with this one, zeroed, and fills in the first part.
struct training {
    session *session;
    gr_module *trained; // what the checkpoint holds
    double learning_rate;
    int64_t steps, epoch_steps;
    int64_t *order, samples; // which run_training shuffles for each epoch, from the seed
    bool shuffles;
    gr_path checkpoint, curve; // empty without --out
    char recipe[160];          // whatever a run must share with the one that it resumes

    // `step` counts within the epoch.
    gr_tensor *(*loss_of)(training *self, int64_t step);
    void (*on_checkpoint)(training *self); // may be NULL

    gr_optimizer *optimizer;
    int64_t first, done;      // steps before this run, and in all
    double *losses, *seconds; // of each step
    size_t capacity;
};

// Fails now if the file could not be written later.
bool can_write(const char *path, gr_error *error);

// Returns false after a failure or Ctrl-C.
bool run_training(training *self);
void free_training(training *self);

// "losses" and "first_step", for this run's steps.
json_t *describe_training(const training *self);

// A checksum for a recipe, so that a run cannot be resumed on other data.
unsigned fingerprint(const void *bytes, size_t count);
