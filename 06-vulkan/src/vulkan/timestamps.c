// Times work by having the device write its clock before and after it.
#include "vulkan/state.h"

enum { START, STOP, STAMPS };

static bool stamp(gr_vulkan_state *state, uint32_t which, gr_error *error) {
    gr_vulkan_batch *batch = gr_vulkan_record(state, 0, error);
    if (!batch)
        return false;
    gr_vulkan_barrier(state, batch); // so that no work straddles the stamp
    state->vk->CmdResetQueryPool(batch->commands, state->timestamps, which, 1);
    state->vk->CmdWriteTimestamp2(batch->commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                  state->timestamps, which);
    return true;
}

bool gr_vulkan_open_clock(gr_vulkan_state *state, gr_error *error) {
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = STAMPS};
    return GR_VULKAN_CREATE(state, CreateQueryPool, &info, &state->timestamps,
                            "create a query pool", error);
}

bool gr_vulkan_start_clock(gr_vulkan_device *device, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (state->physical.timestamp_bits == 0)
        return gr_fail(error, GR_UNSUPPORTED, "%s has no clock", device->name);
    state->clock_runs = stamp(state, START, error);
    return state->clock_runs;
}

bool gr_vulkan_stop_clock(gr_vulkan_device *device, double *seconds, gr_error *error) {
    gr_vulkan_state *state = gr_vulkan_state_of(device);
    if (!state->clock_runs)
        return gr_fail(error, GR_INVALID, "the clock of %s was not started", device->name);
    state->clock_runs = false;
    if (!stamp(state, STOP, error) || !gr_vulkan_synchronize(device, error))
        return false;

    uint64_t ticks[STAMPS];
    VkResult result = state->vk->GetQueryPoolResults(
        state->handle, state->timestamps, 0, STAMPS, sizeof ticks, ticks, sizeof *ticks,
        VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    if (!gr_vulkan_ok(result, "read the clock", error))
        return false;
    // A counter of fewer than 64 bits may have wrapped round.
    uint64_t mask = UINT64_MAX >> (64 - state->physical.timestamp_bits);
    *seconds = (double)((ticks[STOP] - ticks[START]) & mask) *
               state->physical.limits.timestampPeriod * 1e-9;
    return true;
}
