// What the conformance suite cannot know about the `cuda` back end. `context` is on the device.
#pragma once

#include "conformance/trial.h"
#include "cuda/backend.h"

int check_paths(void);  // each kernel that the host can choose, against `ref`
int check_stream(void); // what is asked of the driver, and when
