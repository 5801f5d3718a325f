// Tensors on `ref`: views, alignment, writes, printing and scopes.
#include "support.h"

#include "backend/host.h"
#include "base/alloc.h"
#include "tensor/core.h"

#include <math.h>

static gr_tensor *counting(gr_shape shape) {
    return gr_reshape(gr_arange(context, GR_F32, gr_shape_count(&shape)), shape);
}

TEST_ON_REF(views_share_their_storage) {
    gr_tensor *x = counting(GR_SHAPE(2, 3));
    gr_tensor *views[] = {
        gr_slice(x, 1, 0, 3, 2),
        gr_transpose(x, 0, 1),
        gr_permute(gr_reshape(x, GR_SHAPE(1, 2, 3)), GR_SHAPE(2, 0, 1)),
        gr_reshape(gr_slice(x, 1, -2, 3, 1), GR_SHAPE(2, 1, -1)), // strided, yet expressible
        gr_unsqueeze(x, -1),
        gr_broadcast(x, GR_SHAPE(2, 2, 3)),
        gr_detach(x),
    };
    for (size_t i = 0; i < GR_COUNT(views); i++)
        assert_true(views[i] && views[i]->storage == x->storage);

    gr_add_to(x, VECTOR(10));
    assert_values(views[0], 0, 10, 12, 13, 15);
    assert_values(views[1], 0, 10, 13, 11, 14, 12, 15);
    assert_shape(views[2], GR_SHAPE(3, 1, 2));
    assert_values(views[3], 0, 11, 12, 14, 15);
    assert_shape(views[4], GR_SHAPE(2, 3, 1));
    assert_values(views[5], 0, 10, 11, 12, 13, 14, 15, 10, 11, 12, 13, 14, 15);
}

TEST_ON_REF(copies_do_not) {
    gr_tensor *x = counting(GR_SHAPE(2, 2)), *copy = gr_copy(x), *cast = gr_cast(x, GR_F32);
    gr_tensor *flat = gr_reshape(gr_transpose(x, 0, 1), GR_SHAPE(4));
    gr_assign(x, VECTOR(9));
    assert_values(copy, 0, 0, 1, 2, 3);
    assert_values(cast, 0, 0, 1, 2, 3);
    assert_values(flat, 0, 0, 2, 1, 3);
}

TEST_ON_REF(writes_reach_through_views_and_overlaps) {
    gr_tensor *x = counting(GR_SHAPE(5));
    gr_assign(gr_slice(x, 0, 1, 5, 1), gr_slice(x, 0, 0, 4, 1));
    assert_values(x, 0, 0, 0, 1, 2, 3);
    gr_write(gr_slice(x, 0, 1, 5, 2), (float[]){7, 8}, 2 * sizeof(float));
    assert_values(x, 0, 0, 7, 1, 8, 3);
    gr_add_to(x, gr_slice(x, 0, 1, 2, 1));
    assert_values(x, 0, 7, 14, 8, 15, 10);
}

TEST_ON_REF(storage_is_aligned_to_64_bytes) {
    for (int64_t count = 1; count < 100000; count = 3 * count + 1) {
        gr_tensor *x = gr_zeros(context, GR_U8, GR_SHAPE(count));
        assert_int_equal((uintptr_t)gr_host_memory(x->view.buffer) % 64, 0);
    }
}

TEST_ON_REF(integers_wrap_but_their_sums_widen) {
    gr_tensor *x = gr_full(context, GR_U8, GR_SHAPE(2), 200);
    assert_values(gr_add(x, x), 0, 144, 144);
    assert_values(gr_sum(x, 0), 0, 400);
    assert_int_equal(gr_dtype_of(gr_sum(x, 0)), GR_I64);
}

TEST_ON_REF(vectors_multiply_as_rows_and_columns) {
    gr_tensor *m = counting(GR_SHAPE(2, 2)), *v = VECTOR(1, 10);
    assert_values(gr_matmul(m, v), 0, 10, 32);
    assert_values(gr_matmul(v, m), 0, 20, 31);
    assert_shape(gr_matmul(v, v), GR_SCALAR);
    assert_values(gr_affine(v, m, NULL), 0, 10, 32);
}

TEST_ON_REF(random_numbers_follow_the_seed) {
    gr_tensor *first = gr_uniform(context, GR_F32, GR_SHAPE(10000), 2, 4);
    assert_values(gr_mean(first, 0), 0.01, 3);
    assert_true(gr_item(gr_max(first, 0)) <= 4 && gr_item(gr_max(gr_negate(first), 0)) <= -2);
    assert_values(gr_mse(first, gr_uniform(context, GR_F32, GR_SHAPE(10000), 2, 4)), 0.03, 2.0 / 3);
    gr_seed(context, 0);
    assert_values(gr_mse(first, gr_uniform(context, GR_F32, GR_SHAPE(10000), 2, 4)), 0, 0);
}

static void assert_prints(gr_tensor *tensor, const char *expected) {
    char text[256] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_int_equal(gr_print(tensor, stream), GR_OK);
    fclose(stream);
    assert_string_equal(text, expected);
}

TEST_ON_REF(printing) {
    assert_prints(gr_transpose(counting(GR_SHAPE(2, 2)), 0, 1), "f32 [2, 2]\n[[0, 2],\n [1, 3]]\n");
    assert_prints(VECTOR(0.5, -INFINITY, NAN), "f32 [3]\n[0.5, -inf, nan]\n");
    assert_prints(gr_full(context, GR_I64, GR_SCALAR, 0x1p63), "i64 []\n9223372036854775807\n");
    assert_prints(counting(GR_SHAPE(0, 3)), "f32 [0, 3]\n[]\n");
    assert_prints(counting(GR_SHAPE(2000)), "f32 [2000]\n[0, 1, 2, ..., 1997, 1998, 1999]\n");
}

TEST_ON_REF(a_scope_gives_up_only_what_is_not_kept) {
    gr_scope outer = gr_scope_begin(context), inner = gr_scope_begin(context);
    gr_tensor *kept = gr_keep(gr_slice(VECTOR(1, 2, 3), 0, 1, 3, 1));
    gr_tensor *returned = gr_scope_return(inner, VECTOR(4, 5, 6));
    assert_values(VECTOR(7, 8, 9), 0, 7, 8, 9); // would take a buffer that was freed too soon
    assert_values(returned, 0, 4, 5, 6);
    gr_scope_end(outer);
    assert_values(gr_negate(kept), 0, -2, -3);

    gr_buffer *buffer = kept->view.buffer;
    gr_release(kept);
    assert_ptr_equal(VECTOR(0, 0, 0)->view.buffer, buffer);
}

TEST_ON_REF(scopes_stop_all_growth) {
    gr_tensor *w = gr_require_grad(counting(GR_SHAPE(3, 3))), *latest = NULL;
    uint64_t warm = 0;
    for (int step = 0; step < 20000; step++) {
        if (step == 10)
            warm = gr_allocation_count();
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *loss = gr_mean(gr_tanh(gr_matmul(w, w)), GR_ALL_AXES);
        if (step % 3 == 0) // the other passes never get a backward
            gr_backward(loss);
        gr_release(latest);
        latest = gr_keep(loss);
        gr_scope_end(scope);
    }
    assert_int_equal(gr_allocation_count(), warm);
}
