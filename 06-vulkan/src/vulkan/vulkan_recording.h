// Dispatches that are recorded once, in a command buffer of their own, and then run many times.
#pragma once

#include "vulkan/device.h"

typedef struct gr_vulkan_recording gr_vulkan_recording;

// Calls `work` and keeps its dispatches, of which there are at most `count`, without running them.
// It may only dispatch, and take and release scratch memory. Its other buffers must last as long as
// the recording.
gr_vulkan_recording *gr_vulkan_record_for_replay(gr_vulkan_device *device, int64_t count,
                                                 bool (*work)(void *, gr_error *), void *context,
                                                 gr_error *error);

bool gr_vulkan_replay(gr_vulkan_device *device, const gr_vulkan_recording *recording,
                      gr_error *error);
void gr_vulkan_forget(gr_vulkan_device *device, gr_vulkan_recording *recording);
