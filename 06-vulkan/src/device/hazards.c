// Compares a command's accesses with those since the last barrier.
#include "device/hazards.h"

static bool conflict(const gr_vulkan_access *a, const gr_vulkan_access *b) {
    return (a->written || b->written) && a->buffer == b->buffer &&
           a->offset < b->offset + b->bytes && b->offset < a->offset + a->bytes;
}

bool gr_vulkan_needs_barrier(gr_vulkan_hazards *hazards, const gr_vulkan_access *accesses,
                             int count) {
    // A barrier is also the way to forget, when the list is full.
    bool needed = hazards->count + count > GR_VULKAN_REMEMBERED;
    for (int i = 0; i < count && !needed; i++)
        for (int j = 0; j < hazards->count && !needed; j++)
            needed = conflict(&accesses[i], &hazards->earlier[j]);

    if (needed)
        hazards->count = 0;
    for (int i = 0; i < count; i++)
        hazards->earlier[hazards->count++] = accesses[i];
    return needed;
}
