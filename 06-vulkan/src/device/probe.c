// Finds out whether the driver cuts long loops short, which no limit that it reports would tell.
#include "device/probe.h"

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
    gr_gpu_buffer *result = gr_gpu_allocate(&device->gpu, sizeof steps, error);
    gr_gpu_work work = {.kernel = &probe_long_loop,
                        .grid.groups[0] = 1,
                        .group_cost = (int64_t)STEPS * GR_GPU_ELEMENT_COST,
                        .arrays = {{result, 0, sizeof steps, true}},
                        .arguments = &arguments,
                        .argument_bytes = sizeof arguments};
    bool ran = result && gr_gpu_dispatch(&device->gpu, &work, error) &&
               gr_gpu_download(&device->gpu, result, 0, &steps, sizeof steps, error);
    gr_gpu_release(&device->gpu, result);
    if (ran && (steps == 0 || steps > STEPS))
        return gr_fail(error, GR_DEVICE, "a test shader counted %u of %d steps", steps, STEPS);
    device->gpu.most_iterations = steps == STEPS ? INT64_MAX : steps;
    return ran;
}
