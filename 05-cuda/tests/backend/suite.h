// What the conformance suite cannot know about the `cuda` back end. `context` is on the device.
#pragma once

#include "backend/cuda_backend.h"
#include "conformance/trial.h"

int check_stream(void); // what is asked of the driver, and when
