// The pool, over a device that only counts its bytes.
#include "backend/pool.h"

#include "base/alloc.h"
#include "base/testing.h"

typedef struct device {
    size_t capacity, held;
} device;

static gr_pool_block *create(void *owner, size_t bytes, gr_error *error) {
    device *d = owner;
    if (bytes > d->capacity - d->held) {
        gr_fail(error, GR_NO_MEMORY, "the device is full");
        return NULL;
    }
    d->held += bytes;
    return gr_alloc(1, sizeof(gr_pool_block));
}

static void destroy(void *owner, gr_pool_block *block) {
    ((device *)owner)->held -= block->bytes;
    gr_free(block);
}

TEST(blocks_fit_closely_and_come_back) {
    device d = {.capacity = SIZE_MAX};
    gr_pool pool = {.owner = &d, .create = create, .destroy = destroy};
    gr_error error = {0};
    for (size_t bytes = 1; bytes < PTRDIFF_MAX / 2; bytes += bytes / 7 + 1) {
        gr_pool_block *block = gr_pool_take(&pool, bytes, &error);
        assert_in_range(block->bytes, bytes, bytes + (bytes > 1024 ? bytes / 16 : 63));
        gr_pool_give(&pool, block);
        assert_ptr_equal(gr_pool_take(&pool, bytes, &error), block);
        gr_pool_give(&pool, block);
        // Ever new sizes do not pile up.
        assert_true(d.held / 4 <= ((size_t)64 << 20) + block->bytes);
    }
    gr_pool_trim(&pool);
    assert_int_equal(d.held + pool.used_bytes + pool.idle_bytes, 0);
}

TEST(a_full_device_gets_the_idle_blocks_back_first) {
    device d = {.capacity = 4096};
    gr_pool pool = {.owner = &d, .create = create, .destroy = destroy};
    gr_error error = {0};
    gr_pool_give(&pool, gr_pool_take(&pool, 2048, &error));
    gr_pool_block *block = gr_pool_take(&pool, 4096, &error);
    assert_int_equal(error.status, GR_OK);
    assert_null(gr_pool_take(&pool, 1, &error));
    assert_string_equal(error.message, "the device is full");
    gr_pool_give(&pool, block);
    gr_pool_trim(&pool);
}
