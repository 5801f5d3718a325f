// All-reduces and broadcasts, what they send, and how they end when a rank goes wrong.
#include "devices.h"

#include "base/alloc.h"

#include <string.h>

typedef struct trial {
    gr_tensor *tensors[GR_MOST_RANKS];
    gr_status (*call)(gr_group *group, gr_tensor *tensor);
    int64_t sent[GR_MOST_RANKS];
    bool by_ring;
} trial;

static void call_once(gr_group *group, void *data) {
    trial *self = data;
    int rank = gr_group_rank(group);
    self->call(group, self->tensors[rank]);
    self->sent[rank] = group->bytes_sent;
    if (rank == 0)
        self->by_ring = group->team->collective == &gr_ring;
}

static trial sum_patterns(int64_t count) {
    trial t = {.call = gr_group_sum};
    double *expected = must_allocate(count, sizeof *expected);
    for (int rank = 0; rank < device_count; rank++) {
        t.tensors[rank] = pattern(devices[rank], GR_F32, GR_SHAPE(count), rank);
        for (int64_t i = 0; i < count; i++)
            expected[i] += pattern_at(i, rank);
    }
    run_group(call_once, &t);
    for (int rank = 0; rank < device_count; rank++) {
        describe_case("%lld elements on rank %d", (long long)count, rank);
        assert_array(t.tensors[rank], expected, count, 0);
    }
    gr_free(expected);
    return t;
}

TEST_ON_ALL(sums_of_any_length_are_right) {
    const int64_t counts[] = {0, 1, device_count - 1, device_count + 1, 1001};
    for (size_t i = 0; i < GR_COUNT(counts); i++)
        sum_patterns(counts[i]);
    if (!context->backend->emulated && !devices[device_count - 1]->backend->emulated)
        sum_patterns((int64_t)device_count * GR_TRANSFER_BYTES / 4 + 3);
}

TEST_ON_ALL(the_ring_sends_all_but_one_chunk_twice) {
    int64_t n = device_count, bytes = 100 * n * (int64_t)sizeof(float);
    trial t = sum_patterns(100 * n);
    for (int rank = 0; rank < device_count; rank++)
        assert_int_equal(t.sent[rank], t.by_ring ? 2 * (n - 1) * bytes / n : 0);
}

TEST_ON_ALL(rounded_sums_have_the_same_bits_everywhere) {
    trial t = {.call = gr_group_sum};
    for (int rank = 0; rank < device_count; rank++)
        t.tensors[rank] =
            gr_scale(pattern(devices[rank], GR_F32, GR_SHAPE(300), rank), 1 / (rank + 0.3));
    run_group(call_once, &t);
    for (int rank = 0; rank < device_count; rank++)
        assert_equal_tensors(t.tensors[rank], t.tensors[0]);
}

TEST_ON_ALL(a_broadcast_fills_a_view_and_nothing_else) {
    trial t = {.call = gr_group_broadcast};
    gr_tensor *wholes[GR_MOST_RANKS] = {0};
    for (int rank = 0; rank < device_count; rank++) {
        wholes[rank] = gr_full(devices[rank], GR_I32, GR_SHAPE(2, 3), rank + 1);
        t.tensors[rank] = gr_slice(wholes[rank], 1, 0, 3, 2);
    }
    run_group(call_once, &t);
    for (int rank = 0; rank < device_count; rank++)
        assert_values(wholes[rank], 0, 1, rank + 1, 1, 1, rank + 1, 1);
}

// ---- The last rank goes wrong between two all-reduces.

typedef enum mishap { BAD_INDEX, BAD_TYPE, NO_TENSOR, RETURNS, OTHER_SIZE, OTHER_CALL } mishap;

static void go_wrong(gr_group *group, void *data) {
    gr_context *own = gr_group_context(group);
    gr_tensor *x = gr_zeros(own, GR_F32, GR_SHAPE(8));
    gr_group_sum(group, x);
    mishap what = *(mishap *)data;
    if (gr_group_rank(group) < device_count - 1) {
        gr_group_sum(group, x);
    } else if (what == BAD_INDEX) { // which only the device finds
        gr_group_sum(group, gr_gather(x, 0, gr_full(own, GR_I32, GR_SHAPE(8), 99)));
    } else if (what == RETURNS) {
        return;
    } else if (what == OTHER_CALL) {
        gr_group_broadcast(group, x);
    } else {
        gr_group_sum(group, what == BAD_TYPE     ? gr_cast(x, GR_I32)
                            : what == OTHER_SIZE ? gr_slice(x, 0, 0, 7, 1)
                                                 : NULL);
    }
    gr_clear_error(own);
    gr_group_sum(group, x);
}

TEST_ON_ALL(one_rank_s_mishap_ends_the_work_of_all) {
    const char *const causes[] = {"99 is out of range", "f32 and f64 only", "operand 1 is NULL",
                                  "returned before",    "type or size",     "different calls"};
    for (mishap what = BAD_INDEX; what <= (device_count > 1 ? OTHER_CALL : NO_TENSOR); what++) {
        assert_int_equal(gr_group_run(devices, device_count, go_wrong, &what), GR_INVALID);
        for (int rank = 0; rank < device_count - (what == RETURNS); rank++) {
            assert_contains(gr_error_message(devices[rank]), causes[what]);
            if (what <= NO_TENSOR)
                assert_contains(gr_error_message(devices[rank]),
                                gr_device_name(devices[device_count - 1]));
            gr_clear_error(devices[rank]);
        }
    }
    sum_patterns(10);
}
