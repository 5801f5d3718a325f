// Allocation: zeroing, alignment, overflow, growth and the count.
#include "base/testing.h"

#include "base/alloc.h"

#include <string.h>

TEST(memory_is_zeroed_and_zero_bytes_are_valid) {
    gr_free(memset(gr_alloc(100, sizeof(int)), 0xFF, 100 * sizeof(int)));
    int *items = gr_alloc(100, sizeof *items);
    for (int i = 0; i < 100; i++)
        assert_int_equal(items[i], 0);
    void *blocks[] = {gr_alloc(0, 8), gr_alloc_aligned(8, 0), gr_resize(items, 0, 4)};
    for (size_t i = 0; i < GR_COUNT(blocks); i++) {
        assert_non_null(blocks[i]);
        gr_free(blocks[i]);
    }
}

TEST(aligned_blocks_start_on_a_cache_line) {
    const size_t sizes[] = {1, 63, 4097, (2 << 20) + 1};
    for (size_t i = 0; i < GR_COUNT(sizes); i++) {
        char *block = gr_alloc_aligned(sizes[i], 1);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % GR_ALIGNMENT, 0);
        block[sizes[i] - 1] = 1;
        gr_free(block);
    }
}

TEST(a_size_that_overflows_is_refused) {
    assert_null(gr_alloc(SIZE_MAX / 2 + 2, 2)); // wraps to 2
    assert_null(gr_alloc_aligned(SIZE_MAX / 2 + 2, 2));
    assert_null(gr_alloc(SIZE_MAX, 1));
    char *text = gr_copy_string("kept");
    assert_null(gr_resize(text, SIZE_MAX / 2 + 2, 2));
    size_t capacity = 5;
    assert_null(gr_grow(text, &capacity, SIZE_MAX, 2));
    assert_int_equal(capacity, 5);
    assert_string_equal(text, "kept");
    gr_free(text);
}

TEST(growth_doubles_and_keeps_the_items) {
    size_t *items = NULL;
    size_t capacity = 0;
    uint64_t before = gr_allocation_count();
    for (size_t i = 0; i < 1000; i++) {
        items = gr_grow(items, &capacity, i + 1, sizeof *items);
        items[i] = i;
    }
    assert_int_equal(gr_allocation_count() - before, 7); // 16, 32, ... 1024
    items = gr_grow(items, &capacity, 5000, sizeof *items);
    assert_int_equal(capacity, 5000);
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(items[i], i);
    gr_free(items);
}

TEST(every_request_is_counted) {
    uint64_t before = gr_allocation_count();
    gr_free(gr_resize(gr_alloc(1, 1), 2, 1));
    gr_free(gr_alloc_aligned(1, 1));
    gr_free(gr_copy_string(""));
    gr_free(NULL);
    assert_int_equal(gr_allocation_count() - before, 4);
}
