// Times work by having the device write its clock before and after it.
#include "device/timestamps.h"

enum { START, STOP, STAMPS };

static bool stamp(gr_vulkan_clock *clock, uint32_t which, gr_error *error) {
    gr_vulkan_batch *batch = gr_vulkan_record(clock->commands, 0, 0, error);
    if (!batch)
        return false;
    gr_vulkan_barrier(clock->commands, batch); // so that no work straddles the stamp
    clock->logical->vk->CmdResetQueryPool(batch->commands, clock->stamps, which, 1);
    clock->logical->vk->CmdWriteTimestamp2(batch->commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                           clock->stamps, which);
    return true;
}

bool gr_vulkan_open_clock(gr_vulkan_clock *clock, gr_error *error) {
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = STAMPS};
    return GR_VULKAN_CREATE(clock->logical, CreateQueryPool, &info, &clock->stamps,
                            "create a query pool", error);
}

void gr_vulkan_close_clock(gr_vulkan_clock *clock) {
    clock->logical->vk->DestroyQueryPool(clock->logical->handle, clock->stamps, NULL);
}

bool gr_vulkan_start_clock(gr_vulkan_clock *clock, gr_error *error) {
    if (clock->logical->physical.timestamp_bits == 0)
        return gr_fail(error, GR_UNSUPPORTED, "%s has no clock", clock->logical->device.gpu.name);
    return stamp(clock, START, error);
}

bool gr_vulkan_stop_clock(gr_vulkan_clock *clock, double *seconds, gr_error *error) {
    if (!stamp(clock, STOP, error) || !gr_vulkan_wait_for_all(clock->commands, error))
        return false;

    uint64_t ticks[STAMPS];
    VkResult result = clock->logical->vk->GetQueryPoolResults(
        clock->logical->handle, clock->stamps, 0, STAMPS, sizeof ticks, ticks, sizeof *ticks,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    if (!gr_vulkan_ok(result, "read the clock", error))
        return false;
    // A counter of fewer than 64 bits may have wrapped round.
    uint64_t mask = UINT64_MAX >> (64 - clock->logical->physical.timestamp_bits);
    *seconds = (double)((ticks[STOP] - ticks[START]) & mask) *
               clock->logical->physical.limits.timestampPeriod * 1e-9;
    return true;
}
