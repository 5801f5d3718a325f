// What is said to NCCL, and in which order. The mock is linked, so opening libnccl.so.2 finds it.
#include "device/cuda_device.h"
#include "distributed/group.h"
#include "parallel/mock_nccl.h"
#include "support.h"

#include <stdlib.h>

enum { RANKS = 2 };
static gr_context *cards[RANKS];
static gr_tensor *tensors[RANKS];
static mock_nccl *mock;

static int open_cards(void **state) {
    (void)state;
    context = cards[0] = gr_open("gpusim:1");
    cards[1] = gr_open("gpusim:0");
    for (int rank = 0; rank < RANKS; rank++)
        tensors[rank] = gr_slice(gr_full(cards[rank], GR_F32, GR_SHAPE(5), rank + 1), 0, 2, 5, 1);
    mock = mock_nccl_state();
    *mock = (mock_nccl){0};
    return !tensors[0] || !tensors[1] || setenv("GRADUS_COLLECTIVE", "nccl", 1);
}

static int close_cards(void **state) {
    (void)state;
    gr_close(cards[0]);
    gr_close(cards[1]);
    return 0;
}

static void sum_and_broadcast(gr_group *group, void *data) {
    (void)data;
    gr_group_sum(group, tensors[gr_group_rank(group)]);
    gr_group_broadcast(group, tensors[gr_group_rank(group)]);
}

static void assert_transfer(int rank, int number, const char *name, size_t count, int type,
                            int operation_or_root) {
    const mock_call *call = &mock->calls[rank][number];
    assert_string_equal(call->name, name);
    assert_int_equal((uintptr_t)call->from,
                     ((gr_gpu_buffer *)tensors[rank]->view.buffer)->address + sizeof(float[2]));
    assert_ptr_equal(call->to, call->from);
    assert_int_equal(call->count, count);
    assert_int_equal(call->type, type);
    assert_int_equal(call->operation_or_root, operation_or_root);
    assert_ptr_equal(call->stream, gr_card_of(cards[rank])->stream);
    assert_int_equal(call->device, 1 - rank);
}

#define TEST_ON_CARDS(test) TEST_WITH(test, open_cards, close_cards)

TEST_ON_CARDS(calls_come_in_order_with_the_right_arguments) {
    assert_int_equal(gr_group_run(cards, RANKS, sum_and_broadcast, NULL), GR_OK);
    assert_int_equal(mock->ranks, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_int_equal(mock->devices[rank], 1 - rank);
        assert_int_equal(mock->call_count[rank], 3);
        assert_transfer(rank, 0, "ncclAllReduce", 3, ncclFloat32, ncclSum);
        assert_transfer(rank, 1, "ncclBroadcast", sizeof(float[3]), ncclUint8, 0);
        assert_string_equal(mock->calls[rank][2].name, "ncclCommDestroy");
        assert_values(tensors[rank], 0, 3, 3, 3);
    }
}

TEST_ON_CARDS(a_failure_aborts_every_communicator_once) {
    const char *const cases[][2] = {
        {"ncclAllReduce", "gpusim:0 failed: ncclAllReduce failed: a mock system error"},
        {"ncclCommGetAsyncError", "gpusim:0 failed: an NCCL transfer failed: a mock remote error"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        mock->failing = cases[i][0];
        assert_refused(gr_group_run(cards, RANKS, sum_and_broadcast, NULL), cases[i][1]);
        gr_clear_error(cards[1]);
        for (int rank = 0; rank < RANKS; rank++) {
            assert_int_equal(mock->call_count[rank], 2);
            assert_string_equal(mock->calls[rank][1].name, "ncclCommAbort");
        }
    }
}

TEST_ON_CARDS(nobody_calls_it_unless_all_can) {
    tensors[1]->storage->read_only = "the test says so";
    assert_refused(gr_group_run(cards, RANKS, sum_and_broadcast, NULL), "the test says so");
    for (int rank = 0; rank < RANKS; rank++)
        assert_string_equal(mock->calls[rank][0].name, "ncclCommAbort");
}

static void name_collective(gr_group *group, void *name) {
    if (gr_group_rank(group) == 0)
        *(const char **)name = group->team->collective->name;
}

static const char *chosen_collective(void) {
    const char *name = "";
    assert_int_equal(gr_group_run(cards, RANKS, name_collective, (void *)&name), GR_OK);
    return name;
}

TEST_ON_CARDS(it_is_chosen_for_real_cards_unless_it_fails) {
    unsetenv("GRADUS_COLLECTIVE");
    assert_string_equal(chosen_collective(), "a ring");
    for (int rank = 0; rank < RANKS; rank++) {
        cards[rank]->backend->emulated = false;
        snprintf(cards[rank]->backend->name, sizeof cards[rank]->backend->name, "cuda:%d", rank);
    }
    assert_string_equal(chosen_collective(), "NCCL");
    mock->failing = "ncclCommInitAll";
    assert_string_equal(chosen_collective(), "a ring");
    mock->failing = NULL;
    setenv("GRADUS_COLLECTIVE", "ring", 1);
    assert_string_equal(chosen_collective(), "a ring");
}

TEST_ON_CARDS(what_it_cannot_serve_is_refused) {
    const char *const cases[][2] = {
        {"cpu", "cannot use NCCL: it serves CUDA cards only, and not cpu"},
        {"gpusim:1", "it refuses two ranks on gpusim:1"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_context *const pair[] = {context, gr_open(cases[i][0])};
        assert_refused(gr_group_run(pair, 2, sum_and_broadcast, NULL), cases[i][1]);
        gr_close(pair[1]);
    }
    assert_int_equal(mock->ranks, 0);
    setenv("GRADUS_COLLECTIVE", "tree", 1);
    assert_refused(gr_group_run(cards, RANKS, sum_and_broadcast, NULL), "must be ring or nccl");
}
