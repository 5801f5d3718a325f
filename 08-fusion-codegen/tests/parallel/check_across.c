// gr_to and gr_matmul_across.
#include "devices.h"

#include "base/clock.h"

#include <gradus/quantize.h>

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static gr_context *last_device(void) {
    return devices[device_count - 1];
}

TEST_ON_ALL(any_view_goes_between_any_two) {
    for (int from = 0; from < device_count; from++) {
        gr_tensor *x = pattern(devices[from], GR_F32, GR_SHAPE(5, 7), from);
        gr_tensor *const views[] = {x,
                                    gr_permute(x, GR_SHAPE(1, 0)),
                                    gr_slice(x, 0, 2, 4, 1),
                                    gr_slice(x, 1, 3, 3, 1),
                                    gr_cast(x, GR_BF16),
                                    gr_cast(x, GR_I64),
                                    gr_quantize(x, "f16"),
                                    gr_sum(x, GR_ALL_AXES)};
        for (int to = 0; to < device_count; to++) {
            for (size_t i = 0; i < GR_COUNT(views); i++) {
                describe_case("view %zu from device %d to %d", i, from, to);
                gr_tensor *copy = gr_to(devices[to], views[i]);
                assert_ok(devices[to]);
                assert_ptr_equal(copy->context, devices[to]);
                assert_ptr_not_equal(copy->storage, views[i]->storage);
                assert_equal_tensors(copy, views[i]);
            }
        }
    }
}

TEST_ON_ALL(a_tensor_longer_than_a_transfer_buffer_arrives_whole) {
    gr_tensor *x = pattern(context, GR_F32, GR_SHAPE(GR_TRANSFER_BYTES / 4 + 5), 1);
    assert_equal_tensors(gr_to(context, gr_to(last_device(), x)), x);
}

// gpusim would report a race if the copy were still waiting when the source is overwritten.
TEST_ON_ALL(the_source_may_change_at_once) {
    gr_tensor *x = gr_scale(VECTOR(1, 2, 3), 2), *copy = gr_to(last_device(), x);
    gr_add_to(x, x);
    assert_values(x, 0, 4, 8, 12);
    assert_values(copy, 0, 2, 4, 6);
}

TEST_ON_ALL(cards_use_a_peer_copy_or_pinned_memory) {
    const char *access = getenv("GPUSIM_PEER_ACCESS");
    gr_transfer_buffer transfer = {0};
    assert_true(gr_pack(&transfer, VECTOR(1, 2), last_device()));
    if (strncmp(gr_device_name(context), "gpusim", 6) == 0) {
        bool direct =
            strncmp(gr_device_name(last_device()), "gpusim", 6) == 0 && (!access || *access == '1');
        assert_int_equal(transfer.host == NULL, direct);
        assert_null(transfer.spare); // which is not pinned
    }
    assert_int_equal(transfer.bytes, sizeof(float[2]));
    gr_free_transfer_buffer(&transfer);
}

TEST_ON_ALL(a_product_is_right_at_any_shares) {
    const double shares[][4] = {{1, 1, 1, 1}, {0.7, 0.2, 0, 0.1}, {1e-9, 5, 5, 5}};
    const gr_shape shapes[] = {GR_SHAPE(23, 9), GR_SHAPE(1, 9), GR_SHAPE(0, 9), GR_SHAPE(2, 5, 9)};
    gr_tensor *b = gr_permute(pattern(context, GR_F32, GR_SHAPE(11, 9), 2), GR_SHAPE(1, 0));
    int count = device_count < 4 ? device_count : 4;
    for (size_t i = 0; i < GR_COUNT(shares) * GR_COUNT(shapes); i++) {
        describe_case("case %zu", i);
        gr_tensor *a = pattern(context, GR_F32, shapes[i % GR_COUNT(shapes)], 1);
        assert_equal_tensors(gr_matmul_across(a, b, devices, shares[i / GR_COUNT(shapes)], count),
                             gr_matmul(a, b));
    }
    // 257 is no bf16, so the helper has taken the caller's precision.
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *product = gr_matmul_across(F32(GR_SHAPE(1, 1), 257), F32(GR_SHAPE(1, 1), 1),
                                          devices + device_count - 1, DOUBLES(1), 1);
    gr_set_precision(context, GR_PRECISION_F32);
    assert_values(product, 0, 256);
}

// Two back ends whose products each wait for the other's to begin.
static const gr_backend_ops *plain;
static atomic_int begun, rows_seen[2];
static gr_context *pair[2];

static bool run_with_the_other(gr_backend *self, const gr_instruction *work, gr_error *error) {
    if (work->kind != GR_MATMUL)
        return plain->run(self, work, error);
    rows_seen[self == pair[1]->backend] = (int)work->out.shape.sizes[work->out.shape.rank - 2];
    begun++;
    for (double end = gr_seconds() + 60; begun < 2; sched_yield())
        if (gr_seconds() > end)
            return gr_fail(error, GR_DEVICE, "the other product never began");
    return plain->run(self, work, error);
}

TEST_ON_ALL(the_parts_run_at_the_same_time) {
    pair[0] = gr_open("ref"), pair[1] = gr_open("ref");
    const gr_backend_ops *const own[] = {pair[0]->backend->ops, pair[1]->backend->ops};
    gr_backend_ops waiting = *(plain = own[0]);
    waiting.run = run_with_the_other;
    pair[0]->backend->ops = pair[1]->backend->ops = &waiting;
    gr_tensor *a = pattern(context, GR_F32, GR_SHAPE(20, 3), 0);
    gr_tensor *b = pattern(context, GR_F32, GR_SHAPE(3, 4), 0);
    assert_equal_tensors(gr_matmul_across(a, b, pair, DOUBLES(3, 1), 2), gr_matmul(a, b));
    assert_int_equal(rows_seen[0], 15);
    assert_int_equal(rows_seen[1], 5);
    for (int i = 0; i < 2; i++) {
        pair[i]->backend->ops = own[i];
        gr_close(pair[i]);
    }
}

TEST_ON_ALL(mistakes_are_named) {
    gr_tensor *a = F32(GR_SHAPE(1, 1), 2);
    gr_context *const twice[] = {context, context}, *absent = gr_open("absent");
    assert_refused(gr_to(context, NULL), "the tensor is NULL");
    assert_refused(gr_to(context, gr_require_grad(VECTOR(1))), "no gradient passes between");
    assert_refused(gr_matmul_across(a, a, twice, DOUBLES(1, 1), 2), "0 and 1 are the same");
    assert_refused(gr_matmul_across(a, a, &absent, DOUBLES(1), 1), "unknown device \"absent\"");
    assert_refused(gr_matmul_across(a, a, devices, DOUBLES(1), 0), "from 1 to 64 contexts");
    assert_refused(gr_matmul_across(a, VECTOR(1), devices, DOUBLES(1), 1), "two axes or more");
    const double *const bad[] = {DOUBLES(0), DOUBLES(-1), DOUBLES(NAN), DOUBLES(INFINITY), NULL};
    for (size_t i = 0; i < GR_COUNT(bad); i++)
        assert_refused(gr_matmul_across(a, a, devices, bad[i], 1), "the shares must be");
    gr_close(absent);
}
