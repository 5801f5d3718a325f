// The table's three calls that move bytes. Their ranges have been checked.
#pragma once

#include "device/buffer.h"

bool gr_vulkan_upload(gr_vulkan_commands *commands, gr_vulkan_buffer *buffer, size_t offset,
                      const void *source, size_t bytes, gr_error *error);
bool gr_vulkan_download(gr_vulkan_commands *commands, gr_vulkan_buffer *buffer, size_t offset,
                        void *target, size_t bytes, gr_error *error);
bool gr_vulkan_copy(gr_vulkan_commands *commands, gr_vulkan_buffer *target, size_t target_offset,
                    gr_vulkan_buffer *source, size_t source_offset, size_t bytes, gr_error *error);
