// Each configuration of gradus_vulkan_test really runs on lavapipe, at the subgroup size it names.
#include "base/testing.h"
#include "vulkan/device.h"

#include <stdlib.h>

GR_VULKAN_SHADER(tests_subgroup_size);

enum { THREADS = 128 }; // as in the shader

static void test_shaders_run_at_the_size(void **state) {
    (void)state;
    gr_error error = {0};
    gr_vulkan_device *device = gr_vulkan_open(0, &error);
    assert_string_equal(error.message, "");
    assert_true(device->emulated);
    const char *named = getenv("GRADUS_EXPECTED_SUBGROUP"); // the system's lavapipe has any size
    if (named)
        assert_int_equal(device->subgroup_size, strtol(named, NULL, 10));

    uint32_t counts[THREADS] = {0};
    gr_vulkan_buffer *buffer = gr_vulkan_allocate(device, sizeof counts, &error);
    assert_non_null(buffer);
    gr_vulkan_work work = {
        .shader = &tests_subgroup_size,
        .groups = 1,
        .arrays = {{.buffer = buffer, .bytes = sizeof counts, .written = true}},
    };
    assert_true(gr_vulkan_dispatch(device, &work, &error));
    assert_true(gr_vulkan_download(device, buffer, 0, counts, sizeof counts, &error));
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(counts[i], device->subgroup_size);
    gr_vulkan_release(device, buffer);
    gr_vulkan_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_shaders_run_at_the_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
