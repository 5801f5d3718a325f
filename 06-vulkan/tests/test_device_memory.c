// Buffers and transfers, both staged and direct.
#include "device/fixture.h"

static void bytes_come_back_from_any_offset(void **transfers) {
    gr_vulkan_buffer *buffer = sequence(100, 0, 0);
    assert_int_equal(buffer->slab->mapped != NULL, **(char **)transfers == 'd');
    char back[8] = "???????";
    assert_works(gr_vulkan_upload(device, buffer, 33, "hello", 5, &error));
    assert_works(gr_vulkan_copy(device, buffer, 201, buffer, 33, 5, &error));
    assert_works(gr_vulkan_download(device, buffer, 200, back, 7, &error));
    assert_memory_equal(back, "\0hello\0", 8);
}

static void an_upload_takes_its_turn_and_submits_nothing(void **unused) {
    (void)unused;
    for (uint32_t count = 4; count <= 400; count *= 100) { // a tiny buffer is mapped either way
        int64_t before = device->counts.submissions;
        gr_vulkan_buffer *x = sequence(count, 0, 1), *y = sequence(count, 0, 0);
        add(y, x, count);
        assert_works(gr_vulkan_upload(device, x, 0, &(uint32_t){70}, 4, &error));
        add(y, x, count);
        assert_int_equal(device->counts.submissions, before);
        assert_sequence(y, 0, 1, 70, 0);
        assert_sequence(y, 1, count - 1, 2, 2);
    }
}

static void a_released_buffer_is_read_before_it_is_used_again(void **unused) {
    (void)unused;
    gr_vulkan_buffer *y = sequence(500, 0, 0), *x = sequence(500, 1, 1);
    add(y, x, 500);
    gr_vulkan_release(device, x);
    assert_ptr_equal(sequence(500, 1000, 0), x);
    add(y, x, 500);

    // The same bytes of the slab, as a new buffer of another size.
    size_t offset = x->offset;
    gr_vulkan_release(device, x);
    gr_pool_trim(&gr_vulkan_state_of(device)->pool);
    assert_int_equal(sequence(600, 7, 0)->offset, offset);
    assert_sequence(y, 0, 500, 1001, 1);
}

static void many_buffers_share_a_slab_and_do_not_overlap(void **unused) {
    (void)unused;
    enum { COUNT = 200 };
    gr_vulkan_buffer *buffers[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        buffers[i] = sequence(20 + 7 * i, i << 16, 1);
    for (uint32_t i = 0; i < COUNT; i += 2)
        gr_vulkan_release(device, buffers[i]);
    gr_pool_trim(&gr_vulkan_state_of(device)->pool);
    for (uint32_t i = 0; i < COUNT; i += 2)
        buffers[COUNT - 2 - i] = sequence(20 + 7 * (COUNT - 2 - i), (COUNT - 2 - i) << 16, 1);
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_ptr_equal(buffers[i]->slab, buffers[0]->slab);
        assert_sequence(buffers[i], 0, 20 + 7 * i, i << 16, 1);
    }
}

// It is also several times the size of a batch's staging memory.
static void an_array_may_be_longer_than_a_descriptor(void **unused) {
    (void)unused;
    enum { STRIDE = 1 << 15, COUNT = 1100, WORDS = STRIDE * COUNT }; // 137.5 MiB
    gr_vulkan_buffer *x = sequence(WORDS, 5, 1), *y = sequence(COUNT, 0, 0);
    assert_works(try_affine(
        (affine){.count = COUNT, .stride = STRIDE, .factor = 1, .x = x, .x_from = 3, .y = y}));
    assert_sequence(y, 0, COUNT, 8, STRIDE);
    assert_sequence(x, 0, WORDS, 5, 1);
}

static void bytes_outside_a_buffer_are_refused(void **unused) {
    (void)unused;
    gr_vulkan_buffer *x = sequence(32, 0, 1);
    char bytes[8] = {0};
    assert_fails(gr_vulkan_upload(device, x, 124, bytes, 8, &error), GR_INVALID, "outside");
    assert_fails(gr_vulkan_download(device, x, SIZE_MAX, bytes, 8, &error), GR_INVALID, "outside");
    assert_fails(gr_vulkan_copy(device, x, 0, x, 124, 8, &error), GR_INVALID, "outside");
    assert_fails(gr_vulkan_copy(device, x, 0, x, 4, 8, &error), GR_INVALID, "overlap");
    assert_fails(try_affine((affine){.count = 33, .y = x}), GR_INVALID, "array 1");
    assert_fails(gr_vulkan_allocate(device, (size_t)1 << 60, &error), GR_NO_MEMORY, "no room");
    assert_sequence(x, 0, 32, 0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(bytes_come_back_from_any_offset),
        BOTH_WAYS(an_upload_takes_its_turn_and_submits_nothing),
        BOTH_WAYS(a_released_buffer_is_read_before_it_is_used_again),
        BOTH_WAYS(many_buffers_share_a_slab_and_do_not_overlap),
        BOTH_WAYS(an_array_may_be_longer_than_a_descriptor),
        BOTH_WAYS(bytes_outside_a_buffer_are_refused),
    };
    return hardware_is_missing() ? GR_TEST_SKIPPED : cmocka_run_group_tests(tests, NULL, NULL);
}
