// Buffers and transfers, both staged and direct.
#include "device/fixture.h"

BOTH_WAYS(bytes_come_back_from_any_offset) {
    gr_gpu_buffer *buffer = sequence(100, 0, 0);
    assert_int_equal(gr_vulkan_buffer_of(buffer)->slab->mapped != NULL, **(char **)state == 'd');
    char back[8] = "???????";
    assert_works(gr_gpu_upload(&device->gpu, buffer, 33, "hello", 5, &error));
    assert_works(gr_gpu_copy(&device->gpu, buffer, 201, buffer, 33, 5, &error));
    assert_works(gr_gpu_download(&device->gpu, buffer, 200, back, 7, &error));
    assert_memory_equal(back, "\0hello\0", 8);
}

BOTH_WAYS(an_upload_takes_its_turn_and_submits_nothing) {
    for (uint32_t count = 4; count <= 400; count *= 100) { // a tiny buffer is mapped either way
        int64_t before = device->gpu.counts.submissions;
        gr_gpu_buffer *x = sequence(count, 0, 1), *y = sequence(count, 0, 0);
        add(y, x, count);
        assert_works(gr_gpu_upload(&device->gpu, x, 0, &(uint32_t){70}, 4, &error));
        add(y, x, count);
        assert_int_equal(device->gpu.counts.submissions, before);
        assert_sequence(y, 0, 1, 70, 0);
        assert_sequence(y, 1, count - 1, 2, 2);
    }
}

BOTH_WAYS(a_released_buffer_is_read_before_it_is_used_again) {
    gr_gpu_buffer *y = sequence(500, 0, 0), *x = sequence(500, 1, 1);
    add(y, x, 500);
    gr_gpu_release(&device->gpu, x);
    assert_ptr_equal(sequence(500, 1000, 0), x);
    add(y, x, 500);

    // The same bytes of the slab, as a new buffer of another size.
    size_t offset = gr_vulkan_buffer_of(x)->offset;
    gr_gpu_release(&device->gpu, x);
    gr_pool_trim(&device->gpu.pool);
    assert_int_equal(gr_vulkan_buffer_of(sequence(600, 7, 0))->offset, offset);
    assert_sequence(y, 0, 500, 1001, 1);
}

BOTH_WAYS(many_buffers_share_a_slab_and_do_not_overlap) {
    enum { COUNT = 200 };
    gr_gpu_buffer *buffers[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        buffers[i] = sequence(20 + 7 * i, i << 16, 1);
    for (uint32_t i = 0; i < COUNT; i += 2)
        gr_gpu_release(&device->gpu, buffers[i]);
    gr_pool_trim(&device->gpu.pool);
    for (uint32_t i = 0; i < COUNT; i += 2)
        buffers[COUNT - 2 - i] = sequence(20 + 7 * (COUNT - 2 - i), (COUNT - 2 - i) << 16, 1);
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_ptr_equal(gr_vulkan_buffer_of(buffers[i])->slab,
                         gr_vulkan_buffer_of(buffers[0])->slab);
        assert_sequence(buffers[i], 0, 20 + 7 * i, i << 16, 1);
    }
}

// It is also several times the size of a batch's staging memory.
BOTH_WAYS(an_array_may_be_longer_than_a_descriptor) {
    enum { STRIDE = 1 << 15, COUNT = 1100, WORDS = STRIDE * COUNT }; // 137.5 MiB
    gr_gpu_buffer *x = sequence(WORDS, 5, 1), *y = sequence(COUNT, 0, 0);
    assert_works(try_affine(
        (affine){.count = COUNT, .stride = STRIDE, .factor = 1, .x = x, .x_from = 3, .y = y}));
    assert_sequence(y, 0, COUNT, 8, STRIDE);
    assert_sequence(x, 0, WORDS, 5, 1);
}

BOTH_WAYS(bytes_outside_a_buffer_are_refused) {
    gr_gpu_buffer *x = sequence(32, 0, 1);
    char bytes[8] = {0};
    assert_fails(gr_gpu_upload(&device->gpu, x, 124, bytes, 8, &error), GR_INVALID, "outside");
    assert_fails(gr_gpu_download(&device->gpu, x, SIZE_MAX, bytes, 8, &error), GR_INVALID,
                 "outside");
    assert_fails(gr_gpu_copy(&device->gpu, x, 0, x, 124, 8, &error), GR_INVALID, "outside");
    assert_fails(gr_gpu_copy(&device->gpu, x, 0, x, 4, 8, &error), GR_INVALID, "overlap");
    assert_fails(try_affine((affine){.count = 33, .y = x}), GR_INVALID, "array 1");
    assert_fails(gr_gpu_allocate(&device->gpu, (size_t)1 << 60, &error), GR_NO_MEMORY, "no room");
    assert_sequence(x, 0, 32, 0, 1);
}

int main(void) {
    return hardware_is_missing() ? GR_TEST_SKIPPED : RUN_TESTS();
}
