// Opens the device, and fills, changes and checks buffers of words.
#include "fixture.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>

GR_VULKAN_SHADER(tests_device_affine);

gr_vulkan_device *device;
gr_error error;

bool hardware_is_missing(void) {
    gr_vulkan_description found[GR_VULKAN_MOST_DEVICES];
    bool missing = getenv("GRADUS_HARDWARE_ONLY") &&
                   (gr_vulkan_survey(found, &error) == 0 || found[0].kind == GR_VULKAN_CPU);
    if (missing)
        puts("skipped: there is no real GPU");
    return missing;
}

void open_with(const char *variable, const char *value) {
    if (value)
        setenv(variable, value, 1);
    error = (gr_error){0};
    device = gr_vulkan_open(0, &error);
    if (value)
        unsetenv(variable);
    assert_works(device);
}

int open_device(void **transfers) {
    open_with("GRADUS_VULKAN_TRANSFERS", *transfers);
    return 0;
}

int close_device(void **unused) {
    (void)unused;
    gr_vulkan_close(device);
    device = NULL;
    return 0;
}

gr_gpu_buffer *sequence(size_t count, uint32_t first, uint32_t step) {
    uint32_t *words = gr_alloc(count, sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = first + (uint32_t)i * step;
    gr_gpu_buffer *buffer = gr_gpu_allocate(&device->gpu, 4 * count, &error);
    assert_works(buffer && gr_gpu_upload(&device->gpu, buffer, 0, words, 4 * count, &error));
    gr_free(words);
    return buffer;
}

void assert_sequence(gr_gpu_buffer *buffer, size_t from, size_t count, uint32_t first,
                     uint32_t step) {
    uint32_t *words = gr_alloc(count, sizeof *words);
    assert_works(gr_gpu_download(&device->gpu, buffer, 4 * from, words, 4 * count, &error));
    for (size_t i = 0; i < count; i++)
        if (words[i] != first + (uint32_t)i * step)
            fail_msg("word %zu is %u, not %u", from + i, words[i], first + (uint32_t)i * step);
    gr_free(words);
}

bool try_affine(affine run) {
    size_t x_words = (size_t)(run.count - 1) * run.stride + 1;
    gr_gpu_work work = {.kernel = &tests_device_affine,
                        .constants = {run.addend},
                        .grid.groups[0] = (run.count + 7) / 8,
                        .group_cost = AFFINE_GROUP_COST,
                        .arrays = {{run.x, 4 * run.x_from, 4 * x_words, false},
                                   {run.y, 4 * run.y_from, 4 * (size_t)run.count, true}},
                        .arguments = (uint32_t[]){run.count, run.stride, run.factor},
                        .argument_bytes = 12};
    return gr_gpu_dispatch(&device->gpu, &work, &error);
}

void add(gr_gpu_buffer *y, gr_gpu_buffer *x, uint32_t count) {
    assert_works(try_affine((affine){.count = count, .stride = 1, .factor = 1, .x = x, .y = y}));
}
