// What a user is told when Vulkan is absent, too old, full or broken. GRADUS_VULKAN_LOADER names
// device/faulty_loader.c, which wraps the real loader.
#include "device/fixture.h"

#include <stdio.h>
#include <stdlib.h>

static gr_vulkan_description found[GR_VULKAN_MOST_DEVICES];

static void set_fault(const char *name) {
    setenv("VULKAN_FAULT", name, 1);
}

// Opening fails in this way while the variable has that value.
static void assert_refused(const char *variable, const char *value, gr_status status,
                           const char *words) {
    char before[4096];
    const char *old = getenv(variable);
    snprintf(before, sizeof before, "%s", old ? old : "");
    setenv(variable, value, 1);
    device = gr_vulkan_open(0, &error);
    setenv(variable, before, 1);
    assert_fails(device, status, words);
}

static int mend(void **unused) {
    set_fault("");
    return close_device(unused);
}

TEST_WITH(no_loader, NULL, mend) {
    assert_refused("GRADUS_VULKAN_LOADER", "libno-such-vulkan.so", GR_DEVICE, "no Vulkan loader");
    assert_refused("GRADUS_VULKAN_LOADER", "libm.so.6", GR_DEVICE, "no vkGetInstanceProcAddr");
}

TEST_WITH(no_device, NULL, mend) {
    assert_refused("VK_DRIVER_FILES", "no-such-driver.json", GR_DEVICE, "no Vulkan device");
    assert_fails(gr_vulkan_open(1, &error), GR_DEVICE, "there is no vulkan:1");
    assert_fails(gr_vulkan_open(-1, &error), GR_DEVICE, "there is no vulkan:-1");
    set_fault("no devices");
    assert_fails(gr_vulkan_open(0, &error), GR_DEVICE, "no Vulkan device");
    assert_fails(gr_vulkan_survey(found, &error), GR_DEVICE, "no Vulkan device");
}

TEST_WITH(a_missing_feature_is_named, NULL, mend) {
    assert_refused("VULKAN_FAULT", "no int64", GR_UNSUPPORTED, "lacks shaderInt64");
    assert_refused("VULKAN_FAULT", "no extensions", GR_UNSUPPORTED, "lacks VK_KHR_push_descriptor");
    assert_refused("VULKAN_FAULT", "old", GR_UNSUPPORTED, "lacks Vulkan 1.3");
    assert_refused("VULKAN_FAULT", "no layers", GR_DEVICE, "validation is not installed");
    set_fault("no int64");
    assert_int_equal(gr_vulkan_survey(found, &error), 1);
    assert_string_equal(found[0].lacks, "shaderInt64");
}

TEST_WITH(a_wrong_setting_is_named, NULL, mend) {
    assert_refused("GRADUS_VULKAN_TRANSFERS", "fast", GR_INVALID, "staged or direct, not 'fast'");
    assert_refused("GRADUS_VULKAN_VALIDATE", "yes", GR_INVALID, "must be 0 or 1");
    assert_refused("GRADUS_VULKAN_GROUPS", "0", GR_INVALID, "GRADUS_VULKAN_GROUPS");
    assert_refused("GRADUS_VULKAN_RANGE", "4k", GR_INVALID, "GRADUS_VULKAN_RANGE");
    assert_refused("GRADUS_VULKAN_BUDGET", "2s", GR_INVALID, "GRADUS_VULKAN_BUDGET");
}

TEST_WITH(the_kind_decides_the_number_the_transfers_and_the_budget, NULL, mend) {
    set_fault("four kinds");
    assert_int_equal(gr_vulkan_survey(found, &error), 4);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(found[i].kind, i);
        assert_null(found[i].lacks);
        assert_works(device = gr_vulkan_open(i, &error));
        assert_string_equal(device->gpu.model, found[i].model);
        assert_int_equal(device->gpu.emulated, i == GR_VULKAN_CPU);
        assert_int_equal(gr_vulkan_buffer_of(sequence(100, 0, 1))->slab->mapped != NULL,
                         i == GR_VULKAN_INTEGRATED || i == GR_VULKAN_CPU);
        assert_int_equal(gr_vulkan_logical_of(device)->settings.budget,
                         i == GR_VULKAN_DISCRETE ? 8 * GR_GPU_BUDGET_PER_GIB
                                                 : GR_GPU_SMALLEST_BUDGET);
        close_device(state);
    }
}

// With no work waiting, a direct read submits nothing, and a staged one submits its copy.
static bool is_staged(const char *memory, size_t words) {
    set_fault(memory);
    open_with(NULL, NULL);
    gr_gpu_buffer *x = sequence(words + 1, 0, 1), *y = sequence(words + 1, 0, 0);
    add(y, x, (uint32_t)words + 1);
    assert_works(gr_gpu_synchronize(&device->gpu, &error));
    assert_int_equal(device->gpu.counts.submissions, 1);
    assert_sequence(y, 1, words, 1, 1);
    bool staged = device->gpu.counts.submissions > 1;
    close_device(NULL);
    return staged;
}

TEST_WITH(uncached_memory_is_read_through_cached, NULL, mend) {
    assert_true(is_staged("uncached", 5000));
    assert_false(is_staged("uncached", 1)); // a loss
    assert_false(is_staged("nothing cached", 5000));
    assert_false(is_staged("", 5000));
}

TEST_WITH(a_full_device_says_so_and_works_on, open_device, mend) {
    gr_gpu_buffer *x = sequence(100, 1, 1), *y = sequence(100, 0, 0);
    add(y, x, 100);
    set_fault("full");
    assert_fails(gr_gpu_allocate(&device->gpu, 100 << 20, &error), GR_NO_MEMORY,
                 "vulkan:0 has no room for 104857600 bytes");
    add(y, x, 100);
    assert_sequence(y, 0, 100, 2, 2);

    // With the slab used up, and no room for another, a buffer still gets memory of its own.
    set_fault("nearly full");
    assert_works(gr_gpu_allocate(&device->gpu, 62 << 20, &error));
    gr_gpu_buffer *last = sequence(1 << 20, 0, 1);
    assert_ptr_not_equal(gr_vulkan_buffer_of(last)->slab, gr_vulkan_buffer_of(x)->slab);
    assert_sequence(last, 0, 1 << 20, 0, 1);
}

TEST_WITH(idle_memory_is_given_back_to_make_room, NULL, mend) {
    assert_refused("VULKAN_FAULT", "full", GR_NO_MEMORY, "out of memory");
    assert_refused("VULKAN_FAULT", "special memory", GR_NO_MEMORY, "out of memory");
    set_fault("few allocations"); // four for the batches, one for small buffers, and one more
    open_with(NULL, NULL);
    gr_gpu_buffer *y = sequence(1, 0, 0), *big = gr_gpu_allocate(&device->gpu, 70 << 20, &error);
    assert_works(big && gr_gpu_upload(&device->gpu, big, 0, &(uint32_t){9}, 4, &error));
    assert_fails(gr_gpu_allocate(&device->gpu, 80 << 20, &error), GR_NO_MEMORY,
                 "no more allocations");
    add(y, big, 1); // which must run before the memory goes
    gr_gpu_release(&device->gpu, big);
    assert_works(gr_gpu_allocate(&device->gpu, 80 << 20, &error));
    assert_sequence(y, 0, 1, 9, 0);
}

TEST_WITH(a_lost_device_stays_lost, NULL, mend) {
    const char *const faults[] = {"lost in submitting", "lost in waiting"};
    for (size_t i = 0; i < GR_COUNT(faults); i++) {
        open_with(NULL, NULL); // which works again the second time
        gr_gpu_buffer *x = sequence(8, 0, 1), *y = sequence(8, 0, 0);
        add(y, x, 8);
        uint32_t word = 0;
        const char *lost = "the device was lost";
        set_fault(faults[i]);
        assert_fails(gr_gpu_download(&device->gpu, y, 0, &word, 4, &error), GR_DEVICE, lost);
        set_fault("");
        assert_fails(gr_gpu_download(&device->gpu, y, 0, &word, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_gpu_upload(&device->gpu, x, 0, &word, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_gpu_copy(&device->gpu, y, 0, x, 0, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_gpu_allocate(&device->gpu, 4, &error), GR_DEVICE, lost);
        assert_fails(try_affine((affine){.count = 8, .y = y}), GR_DEVICE, lost);
        assert_fails(gr_gpu_start_clock(&device->gpu, &error), GR_DEVICE, lost);
        assert_fails(gr_gpu_synchronize(&device->gpu, &error), GR_DEVICE, lost);
        gr_gpu_release(&device->gpu, x);
        close_device(state);
    }
}
