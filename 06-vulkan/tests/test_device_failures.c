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

static void no_loader(void **unused) {
    (void)unused;
    assert_refused("GRADUS_VULKAN_LOADER", "libno-such-vulkan.so", GR_DEVICE, "no Vulkan loader");
    assert_refused("GRADUS_VULKAN_LOADER", "libm.so.6", GR_DEVICE, "no vkGetInstanceProcAddr");
}

static void no_device(void **unused) {
    (void)unused;
    assert_refused("VK_DRIVER_FILES", "no-such-driver.json", GR_DEVICE, "no Vulkan device");
    assert_fails(gr_vulkan_open(1, &error), GR_DEVICE, "there is no vulkan:1");
    assert_fails(gr_vulkan_open(-1, &error), GR_DEVICE, "there is no vulkan:-1");
    set_fault("no devices");
    assert_fails(gr_vulkan_open(0, &error), GR_DEVICE, "no Vulkan device");
    assert_fails(gr_vulkan_survey(found, &error), GR_DEVICE, "no Vulkan device");
}

static void a_missing_feature_is_named(void **unused) {
    (void)unused;
    assert_refused("VULKAN_FAULT", "no int64", GR_UNSUPPORTED, "lacks shaderInt64");
    assert_refused("VULKAN_FAULT", "no extensions", GR_UNSUPPORTED, "lacks VK_KHR_push_descriptor");
    assert_refused("VULKAN_FAULT", "old", GR_UNSUPPORTED, "lacks Vulkan 1.3");
    assert_refused("VULKAN_FAULT", "no layers", GR_DEVICE, "validation is not installed");
    set_fault("no int64");
    assert_int_equal(gr_vulkan_survey(found, &error), 1);
    assert_string_equal(found[0].lacks, "shaderInt64");
}

static void a_wrong_setting_is_named(void **unused) {
    (void)unused;
    assert_refused("GRADUS_VULKAN_TRANSFERS", "fast", GR_INVALID, "staged or direct, not 'fast'");
    assert_refused("GRADUS_VULKAN_VALIDATE", "yes", GR_INVALID, "must be 0 or 1");
    assert_refused("GRADUS_VULKAN_GROUPS", "0", GR_INVALID, "GRADUS_VULKAN_GROUPS");
    assert_refused("GRADUS_VULKAN_RANGE", "4k", GR_INVALID, "GRADUS_VULKAN_RANGE");
}

static void the_kind_decides_the_number_and_the_transfers(void **unused) {
    set_fault("four kinds");
    assert_int_equal(gr_vulkan_survey(found, &error), 4);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(found[i].kind, i);
        assert_null(found[i].lacks);
        assert_works(device = gr_vulkan_open(i, &error));
        assert_string_equal(device->model, found[i].model);
        assert_int_equal(device->emulated, i == GR_VULKAN_CPU);
        assert_int_equal(sequence(100, 0, 1)->slab->mapped != NULL,
                         i == GR_VULKAN_INTEGRATED || i == GR_VULKAN_CPU);
        close_device(unused);
    }
}

static void a_full_device_says_so_and_works_on(void **unused) {
    (void)unused;
    gr_vulkan_buffer *x = sequence(100, 1, 1), *y = sequence(100, 0, 0);
    add(y, x, 100);
    set_fault("full");
    assert_fails(gr_vulkan_allocate(device, 100 << 20, &error), GR_NO_MEMORY,
                 "vulkan:0 has no room for 104857600 bytes");
    add(y, x, 100);
    assert_sequence(y, 0, 100, 2, 2);

    // With the slab used up, and no room for another, a buffer still gets memory of its own.
    set_fault("nearly full");
    assert_works(gr_vulkan_allocate(device, 62 << 20, &error));
    gr_vulkan_buffer *last = sequence(1 << 20, 0, 1);
    assert_ptr_not_equal(last->slab, x->slab);
    assert_sequence(last, 0, 1 << 20, 0, 1);
}

static void idle_memory_is_given_back_to_make_room(void **unused) {
    (void)unused;
    assert_refused("VULKAN_FAULT", "full", GR_NO_MEMORY, "out of memory");
    assert_refused("VULKAN_FAULT", "special memory", GR_NO_MEMORY, "out of memory");
    set_fault("few allocations"); // four for the batches, one for small buffers, and one more
    open_with(NULL, NULL);
    gr_vulkan_buffer *y = sequence(1, 0, 0), *big = gr_vulkan_allocate(device, 70 << 20, &error);
    assert_works(big && gr_vulkan_upload(device, big, 0, &(uint32_t){9}, 4, &error));
    assert_fails(gr_vulkan_allocate(device, 80 << 20, &error), GR_NO_MEMORY, "no more allocations");
    add(y, big, 1); // which must run before the memory goes
    gr_vulkan_release(device, big);
    assert_works(gr_vulkan_allocate(device, 80 << 20, &error));
    assert_sequence(y, 0, 1, 9, 0);
}

static void a_lost_device_stays_lost(void **unused) {
    const char *const faults[] = {"lost in submitting", "lost in waiting"};
    for (size_t i = 0; i < GR_COUNT(faults); i++) {
        open_with(NULL, NULL); // which works again the second time
        gr_vulkan_buffer *x = sequence(8, 0, 1), *y = sequence(8, 0, 0);
        add(y, x, 8);
        uint32_t word = 0;
        const char *lost = "the device was lost";
        set_fault(faults[i]);
        assert_fails(gr_vulkan_download(device, y, 0, &word, 4, &error), GR_DEVICE, lost);
        set_fault("");
        assert_fails(gr_vulkan_download(device, y, 0, &word, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_vulkan_upload(device, x, 0, &word, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_vulkan_copy(device, y, 0, x, 0, 4, &error), GR_DEVICE, lost);
        assert_fails(gr_vulkan_allocate(device, 4, &error), GR_DEVICE, lost);
        assert_fails(try_affine((affine){.count = 8, .y = y}), GR_DEVICE, lost);
        assert_fails(gr_vulkan_start_clock(device, &error), GR_DEVICE, lost);
        assert_fails(gr_vulkan_synchronize(device, &error), GR_DEVICE, lost);
        gr_vulkan_release(device, x);
        close_device(unused);
    }
}

static int mend(void **unused) {
    set_fault("");
    return close_device(unused);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(no_loader, mend),
        cmocka_unit_test_teardown(no_device, mend),
        cmocka_unit_test_teardown(a_missing_feature_is_named, mend),
        cmocka_unit_test_teardown(a_wrong_setting_is_named, mend),
        cmocka_unit_test_teardown(the_kind_decides_the_number_and_the_transfers, mend),
        cmocka_unit_test_setup_teardown(a_full_device_says_so_and_works_on, open_device, mend),
        cmocka_unit_test_teardown(idle_memory_is_given_back_to_make_room, mend),
        cmocka_unit_test_teardown(a_lost_device_stays_lost, mend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
