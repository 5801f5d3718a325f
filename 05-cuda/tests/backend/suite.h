// What the conformance suite cannot know about the `cuda` back end. `context` is on the device.
#pragma once

#include "conformance/trial.h"
#include "cuda/backend.h"

int check_stream(void); // what is asked of the driver, and when
