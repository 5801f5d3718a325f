// The loop that `train` and `finetune` share: progress, checkpoints, Ctrl-C and the loss curve.
#pragma once

#include "app/training.h"

// Runs all that follow `self` too. Returns false after a failure or Ctrl-C.
bool run_training(training *self);
