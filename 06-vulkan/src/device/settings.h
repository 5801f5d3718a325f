// What the environment asks of a device. device.h lists the variables.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct gr_vulkan_settings {
    bool validate;
    bool direct; // the host maps the device's memory, and so need not stage its transfers
    bool always_far;
    uint64_t longest_range, most_groups, budget;
    bool omit_barriers; // set only by the test which shows that validation notices
} gr_vulkan_settings;

bool gr_vulkan_read_switch(const char *variable, bool *on, gr_error *error);

// Changes all but `validate`, which is needed before there is a device, from the device's values.
bool gr_vulkan_override(gr_vulkan_settings *settings, gr_error *error);
