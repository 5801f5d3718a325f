// Records a shader's run, with a barrier before it if it depends on earlier work.
#pragma once

#include "device/commands.h"
#include "device/pipelines.h"

bool gr_vulkan_dispatch(gr_vulkan_commands *commands, gr_vulkan_pipelines *pipelines,
                        const gr_gpu_work *work, gr_error *error);

// Which of the shader's two forms that would use.
bool gr_vulkan_is_far(const gr_vulkan_logical *logical, const gr_gpu_work *work);
