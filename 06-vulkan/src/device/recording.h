// Dispatches that are recorded once, in command buffers of their own, and then run many times.
#pragma once

#include "device/commands.h"

typedef struct gr_vulkan_recording gr_vulkan_recording;

gr_vulkan_recording *gr_vulkan_record_for_replay(gr_vulkan_commands *commands, int64_t count,
                                                 gr_gpu_task *task, void *context, gr_error *error);
bool gr_vulkan_replay(gr_vulkan_commands *commands, const gr_vulkan_recording *recording,
                      gr_error *error);
void gr_vulkan_forget(gr_vulkan_commands *commands, gr_vulkan_recording *recording);
