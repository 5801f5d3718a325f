// One limit of a device has to be measured.
#pragma once

#include "device/vulkan_device.h"

bool gr_vulkan_probe_loops(gr_vulkan_device *device, gr_error *error); // sets most_iterations
