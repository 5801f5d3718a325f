// The `vulkan` back end, which serves the devices vulkan:N.
#pragma once

#include "tensor/backend.h"
#include "vulkan/device.h"

extern const gr_driver gr_vulkan_driver;

// The device behind a back end, or NULL if that is of another kind. Its buffers are
// gr_vulkan_buffers.
gr_vulkan_device *gr_vulkan_device_of(gr_backend *backend);
