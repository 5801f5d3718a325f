// What the replicas of a training tell each other before the first step, and after the last.
#pragma once

#include "app/training.h"

// Checks that all have the same plan, and gives them the leader's weights, state and first step. So
// only the leader needs the checkpoint, and it may come from any number of devices.
bool join_replicas(training *self);

// Sets `replicas`, if there are several and --json is given: each one's device, and a checksum of
// its weights.
void describe_replicas(training *self);
