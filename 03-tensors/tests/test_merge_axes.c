// gr_merge_axes.
#include "backend/instruction.h"

#include "base/testing.h"

#include <string.h>

static gr_view view(gr_shape shape, gr_shape strides) {
    gr_view result = {.shape = shape};
    memcpy(result.strides, strides.sizes, sizeof result.strides);
    return result;
}

// The input must then have `shape`, and both views must visit what they did, in the same order.
static void check(gr_instruction_kind kind, gr_view out, gr_view in, gr_shape shape) {
    gr_instruction work = {.kind = kind, .out = out, .in = {in}, .inputs = 1};
    gr_merge_axes(&work);
    assert_int_equal(work.in[0].shape.rank, shape.rank);
    assert_memory_equal(work.in[0].shape.sizes, shape.sizes, (size_t)shape.rank * sizeof(int64_t));

    const gr_view before[] = {out, in}, after[] = {work.out, work.in[0]};
    for (size_t v = 0; v < GR_COUNT(before); v++) {
        int64_t was[GR_MAX_RANK] = {0}, now[GR_MAX_RANK] = {0};
        for (bool more = true; more;) {
            assert_int_equal(gr_view_offset(&after[v], now), gr_view_offset(&before[v], was));
            more = gr_next_position(&before[v].shape, was);
            assert_int_equal(gr_next_position(&after[v].shape, now), more);
        }
    }
}

TEST(maps_merge_where_every_view_steps_evenly) {
    gr_shape shape = GR_SHAPE(2, 3, 1, 4);
    gr_view dense = view(shape, GR_SHAPE(12, 4, 99, 1));
    check(GR_MAP, dense, dense, GR_SHAPE(24));
    check(GR_MAP, dense, view(shape, GR_SHAPE(0, 0, 0, 0)), GR_SHAPE(24));
    check(GR_MAP, dense, view(shape, GR_SHAPE(0, 0, 0, 1)), GR_SHAPE(6, 4));
    check(GR_MAP, view(shape, GR_SHAPE(13, 4, 0, 1)), dense, GR_SHAPE(2, 12));
    check(GR_MAP, dense, view(shape, GR_SHAPE(1, 2, 6, 6)), GR_SHAPE(2, 3, 4));
    check(GR_MAP, view(GR_SCALAR, GR_SCALAR), view(GR_SCALAR, GR_SCALAR), GR_SHAPE(1));
}

TEST(reduced_axes_merge_only_with_each_other) {
    gr_view in = view(GR_SHAPE(2, 3, 4), GR_SHAPE(12, 4, 1));
    check(GR_REDUCE, view(GR_SHAPE(2, 1, 1), GR_SHAPE(1, 1, 1)), in, GR_SHAPE(2, 12));
    check(GR_REDUCE, view(GR_SHAPE(1, 3, 4), GR_SHAPE(12, 4, 1)), in, GR_SHAPE(2, 12));
    check(GR_REDUCE, view(GR_SHAPE(1, 3, 1), GR_SHAPE(3, 1, 1)), in, GR_SHAPE(2, 3, 4));
    check(GR_REDUCE, view(GR_SHAPE(1, 1, 1), GR_SHAPE(1, 1, 1)), in, GR_SHAPE(24));
}
