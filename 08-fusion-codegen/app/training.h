// The state of one replica of a training run, which the loop, checkpoints and replicas work on.
#pragma once

#include "app/session.h"
#include "pretrained/folder/files.h"
#include "pretrained/model.h"

#include <gradus/optimizer.h>

typedef struct training training;

// A command's own struct starts with this one, zeroed, and fills in the first part. There is one
// for each device.
struct training {
    session *session;
    training *next;
    gr_module *trained; // what the checkpoint holds
    double learning_rate;
    int64_t steps, epoch_steps, batch;
    int64_t *order, samples; // which run_training shuffles for each epoch, from the seed
    bool shuffles;
    gr_path result, checkpoint, curve; // empty without --out, and unless the session leads
    char recipe[160];                  // whatever a run must share with the one that it resumes
    const gr_language_model *adapted;  // if `trained` is its adapter
    // A tensor under its name in the result, by which that is known as this run's. With no
    // name, it is the first that is trained.
    gr_named_tensor witness;

    // The mean over those samples, of which there are from 1 to `batch`.
    gr_tensor *(*loss_of)(training *self, const int64_t *samples, int64_t count);
    void (*on_checkpoint)(training *self); // may be NULL

    gr_group *group;
    gr_optimizer *optimizer;
    bool stopping, has_checkpoint;
    json_t *replicas;         // with --json
    int64_t first, done;      // steps before this run, and in all
    double *losses, *seconds; // of each step
    size_t capacity;
};

bool make_room_for_steps(training *self, int64_t steps); // in `losses` and `seconds`

// Starts a training of the same plan on the next device. Its module is left to the caller.
void follow(training *next, training *last);
void free_training(training *self);

// The keys that `train` and `finetune` share.
json_t *describe_training(const training *self);

// A checksum for a recipe, so that a run cannot be resumed on other data.
unsigned fingerprint(const void *bytes, size_t count);
