// A run's three files: its checkpoint, its result and its loss curve.
#pragma once

#include "app/training.h"

// Fails before any work if they may not be written, or could not be later.
bool claim_files(training *self);

// Writes the checkpoint, the result if it has an on_checkpoint, and the curve.
bool save_run(training *self);

// Loads the checkpoint, if that belongs to this plan, and the result to that.
bool resume_run(training *self);

// Fails, and names the last good checkpoint. Returns false.
bool diverged(const training *self, const char *what, int64_t step);
bool weights_are_finite(const training *self, gr_module *module); // or else it has diverged
