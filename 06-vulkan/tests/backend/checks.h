// What the conformance suite cannot know about the `vulkan` back end. `context` is on the device.
#pragma once

#include "backend/vulkan_backend.h"
#include "conformance/trial.h"

int check_functions(void); // those of kernels/backend/functions.glsl, over the whole range of f32
int check_limits(void);    // work that is longer or larger than one dispatch or descriptor takes
int check_step(void);      // what a training step asks of the driver
