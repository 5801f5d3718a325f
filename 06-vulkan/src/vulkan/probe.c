// Finds out whether the driver cuts long loops short, which no limit that it reports would tell.
#include "vulkan/state.h"

GR_VULKAN_SHADER(probe_long_loop);

enum { STEPS = 1 << 18 }; // four times the one cut that is known

bool gr_vulkan_probe_loops(gr_vulkan_device *device, gr_error *error) {
    // With this multiplier no value comes twice in 2³² steps.
    struct {
        uint32_t multiplier, last;
    } arguments = {1664525, 0};
    for (int i = 0; i < STEPS; i++)
        arguments.last = arguments.last * arguments.multiplier + 1;

    uint32_t steps = 0;
    gr_vulkan_buffer *result = gr_vulkan_allocate(device, sizeof steps, error);
    gr_vulkan_work work = {.shader = &probe_long_loop,
                           .groups = 1,
                           .arrays = {{result, 0, sizeof steps, true}},
                           .arguments = &arguments,
                           .argument_bytes = sizeof arguments};
    bool ran = result && gr_vulkan_dispatch(device, &work, error) &&
               gr_vulkan_download(device, result, 0, &steps, sizeof steps, error);
    gr_vulkan_release(device, result);
    if (ran && (steps == 0 || steps > STEPS))
        return gr_fail(error, GR_DEVICE, "a test shader counted %u of %d steps", steps, STEPS);
    device->most_iterations = steps == STEPS ? INT64_MAX : steps;
    return ran;
}
