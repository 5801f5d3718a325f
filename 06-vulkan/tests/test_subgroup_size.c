// Each configuration of gradus_vulkan_test really runs on lavapipe, at the subgroup size it names.
#include "base/testing.h"
#include "device/vulkan_device.h"

#include <stdlib.h>

GR_VULKAN_SHADER(tests_subgroup_size);

enum { THREADS = 128 }; // as in the shader

TEST(test_shaders_run_at_the_size) {
    gr_error error = {0};
    gr_vulkan_device *device = gr_vulkan_open(0, &error);
    assert_string_equal(error.message, "");
    assert_true(device->gpu.emulated);
    const char *named = getenv("GRADUS_EXPECTED_SUBGROUP"); // the system's lavapipe has any size
    if (named)
        assert_int_equal(device->subgroup_size, strtol(named, NULL, 10));

    uint32_t counts[THREADS] = {0};
    gr_gpu_buffer *buffer = gr_gpu_allocate(&device->gpu, sizeof counts, &error);
    assert_non_null(buffer);
    gr_gpu_work work = {
        .kernel = &tests_subgroup_size,
        .grid.groups[0] = 1,
        .group_cost = (int64_t)THREADS * GR_GPU_ELEMENT_COST,
        .arrays = {{.buffer = buffer, .bytes = sizeof counts, .written = true}},
    };
    assert_true(gr_gpu_dispatch(&device->gpu, &work, &error));
    assert_true(gr_gpu_download(&device->gpu, buffer, 0, counts, sizeof counts, &error));
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(counts[i], device->subgroup_size);
    gr_gpu_release(&device->gpu, buffer);
    gr_vulkan_close(device);
}
