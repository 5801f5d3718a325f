// The device's own clock.
#pragma once

#include "device/commands.h"

typedef struct gr_vulkan_clock {
    gr_vulkan_logical *logical;
    gr_vulkan_commands *commands;
    VkQueryPool stamps;
} gr_vulkan_clock;

bool gr_vulkan_open_clock(gr_vulkan_clock *clock, gr_error *error);
void gr_vulkan_close_clock(gr_vulkan_clock *clock);

bool gr_vulkan_start_clock(gr_vulkan_clock *clock, gr_error *error);
bool gr_vulkan_stop_clock(gr_vulkan_clock *clock, double *seconds, gr_error *error);
