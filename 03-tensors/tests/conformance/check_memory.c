// Buffers and transfers, and their order among the instructions.
#include "conformance.h"

#include "base/alloc.h"
#include "base/random.h"

#include <string.h>

static void check_transfer(size_t size, size_t offset, size_t bytes) {
    describe_case("%zu bytes at %zu of %zu", bytes, offset, size);
    gr_backend *backend = context->backend;
    gr_error *error = &context->error;
    uint8_t *expected = must_allocate(1, size), *got = must_allocate(1, size + 1);
    gr_buffer *buffer = backend->ops->allocate(backend, size, error);
    assert_non_null(buffer);
    assert_true(backend->ops->upload(backend, buffer, 0, expected, size, error));

    gr_random random = {offset};
    for (size_t i = offset; i < offset + bytes; i++)
        expected[i] = (uint8_t)(1 + gr_random_below(&random, 255));
    assert_true(backend->ops->upload(backend, buffer, offset, expected + offset, bytes, error));
    assert_true(backend->ops->download(backend, buffer, offset, got, bytes, error));
    assert_memory_equal(got, expected + offset, bytes);
    assert_int_equal(got[bytes], 0);
    assert_true(backend->ops->download(backend, buffer, 0, got, size, error));
    assert_memory_equal(got, expected, size);

    backend->ops->release(backend, buffer);
    gr_free(expected);
    gr_free(got);
}

TEST_ON_DEVICE(transfers_at_any_offset) {
    check_transfer(1, 0, 1);
    for (size_t offset = 0; offset < 5; offset++)
        for (size_t bytes = 1; bytes < 10; bytes += 2)
            check_transfer(13, offset, bytes);
    check_transfer(5000011, 4099, 4900001); // more than a staging buffer is likely to hold
}

TEST_ON_DEVICE(uploads_keep_their_place_among_instructions) {
    float source[3] = {0};
    gr_tensor *x = gr_zeros(context, GR_F32, GR_SHAPE(3)), *sum = gr_copy(x);
    for (int step = 1; step <= 20; step++) {
        source[step % 3] = (float)step;
        gr_write(x, source, sizeof source);
        memset(source, 0, sizeof source); // the upload has read it
        gr_add_to(sum, x);
    }
    assert_values(sum, 0, 63, 70, 77);
}

TEST_ON_DEVICE(released_buffers_serve_the_instructions_already_given) {
    gr_tensor *sum = VECTOR(0, 0);
    for (int step = 1; step <= 20; step++) {
        gr_scope scope = gr_scope_begin(context);
        gr_add_to(sum, gr_scale(VECTOR(step, -step), 2));
        gr_scope_end(scope);
    }
    assert_values(sum, 0, 420, -420);
}

TEST_ON_DEVICE(host_memory_is_shared_or_not_offered) {
    gr_backend *backend = context->backend;
    assert_true(!backend->ops->wrap == !backend->ops->address);
    if (!backend->ops->wrap || !backend->ops->address)
        return;
    float memory[] = {1, 2, 3, 4};
    gr_view view = {.dtype = GR_F32, .shape = GR_SHAPE(2), .strides = {1}};
    view.buffer = backend->ops->wrap(backend, memory + 1, 2 * sizeof(float), &context->error);
    assert_non_null(view.buffer);
    assert_ptr_equal(backend->ops->address(backend, view.buffer), memory + 1);
    gr_instruction work = {
        .kind = GR_MAP, .out = view, .in = {view}, .inputs = 1, .map = GR_MAP_NEGATE};
    backend->ops->run(backend, &work, &context->error);
    assert_ok(context);
    backend->ops->release(backend, view.buffer);
    assert_true(memory[0] == 1 && memory[1] == -2 && memory[2] == -3 && memory[3] == 4);
}

TEST_ON_DEVICE(a_request_too_large_fails_and_harms_nothing) {
    gr_backend *backend = context->backend;
    gr_tensor *x = VECTOR(1, 2);
    assert_null(backend->ops->allocate(backend, SIZE_MAX, &context->error));
    assert_int_equal(gr_synchronize(context), GR_NO_MEMORY);
    gr_clear_error(context);
    assert_values(gr_negate(x), 0, -1, -2);
}

int check_memory(void) {
    return RUN_TESTS();
}
