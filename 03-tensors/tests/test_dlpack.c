// DLPack in and out: what is shared, what is refused, and when the owner gets its memory back.
#include "support.h"

#include "backend/host.h"
#include "exchange/dlpack.h"
#include "ref/ref.h"
#include "tensor/core.h"

#include <gradus/exchange.h>

#include <pthread.h>
#include <string.h>

typedef struct producer {
    gr_dlpack managed;
    gr_shape shape, strides;
    int releases;
} producer;

static void count_release(gr_dlpack *managed) {
    ((producer *)managed->manager_ctx)->releases++;
}

// Offers f32 elements. GR_SCALAR stands for no strides.
static gr_dlpack *offer(producer *self, void *data, gr_shape shape, gr_shape strides) {
    *self = (producer){.shape = shape, .strides = strides};
    self->managed = (gr_dlpack){.version = {1, 3},
                                .manager_ctx = self,
                                .deleter = count_release,
                                .dl_tensor = {data,
                                              {GR_DLPACK_CPU, 0},
                                              shape.rank,
                                              {GR_DLPACK_FLOAT, 32, 1},
                                              self->shape.sizes,
                                              strides.rank ? self->strides.sizes : NULL,
                                              0}};
    return &self->managed;
}

static gr_tensor *import_vector(producer *self, void *data, int64_t count) {
    return gr_from_dlpack(context, offer(self, data, GR_SHAPE(count), GR_SCALAR));
}

TEST_ON_REF(an_import_is_shared_until_its_last_view_ends) {
    float data[] = {0, 1, 2, 3, 4, 5, 6};
    producer owner;
    offer(&owner, data, GR_SHAPE(3, 1, 2), GR_SHAPE(1, INT64_MIN, 3))->dl_tensor.byte_offset = 4;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = gr_from_dlpack(context, &owner.managed);
    data[1] = 9;
    assert_values(x, 0, 9, 4, 2, 5, 3, 6);
    gr_tensor *row = gr_keep(gr_slice(x, 0, 2, 3, 1));
    gr_scope_end(scope);
    gr_add_to(row, row);
    assert_close(data[6], 12, 0);
    assert_int_equal(owner.releases, 0);
    gr_release(row);
    assert_int_equal(owner.releases, 1);
}

TEST_ON_REF(the_tape_holds_an_import_until_backward_or_close) {
    for (int backward = 0; backward < 2; backward++) {
        float data[] = {2, 3};
        producer owner;
        gr_tensor *w = gr_require_grad(VECTOR(1, 1));
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *product = gr_scope_return(scope, gr_mul(w, import_vector(&owner, data, 2)));
        assert_int_equal(owner.releases, 0);
        if (backward)
            assert_ok((gr_backward(gr_mse(product, product)), context));
        assert_int_equal(owner.releases, backward);
        gr_close(context);
        assert_int_equal(owner.releases, 1);
        context = gr_open("ref");
    }
}

TEST_ON_REF(every_failure_releases_once) {
    float data[4] = {0};
    producer owner;
#define REFUSED(change, cause)                                      \
    offer(&owner, data, GR_SHAPE(2, 2), GR_SHAPE(2, 1))->change;    \
    assert_refused(gr_from_dlpack(context, &owner.managed), cause); \
    assert_int_equal(owner.releases, 1)
    REFUSED(version.major = 2, "gr_from_dlpack: DLPack 2.3 is not supported");
    REFUSED(dl_tensor.device.type = 2, "device of DLPack type 2");
    REFUSED(dl_tensor.dtype.code = GR_DLPACK_UINT, "uint32 is not supported");
    REFUSED(dl_tensor.dtype.code = 9, "code 9");
    REFUSED(dl_tensor.dtype.lanes = 4, "4 lanes");
    REFUSED(dl_tensor.ndim = 9, "axes, not 9");
    REFUSED(dl_tensor.ndim = -1, "axes, not -1");
    REFUSED(dl_tensor.shape = NULL, "the shape is NULL");
    REFUSED(dl_tensor.shape[1] = -2, "negative size");
    REFUSED(dl_tensor.strides[0] = INT64_MIN, "axis 0 is too large");
    REFUSED(dl_tensor.data = NULL, "the data is NULL");

    assert_null(gr_from_dlpack(NULL, offer(&owner, data, GR_SCALAR, GR_SCALAR)));
    assert_int_equal(owner.releases, 1);
    gr_from_dlpack(context, NULL);
    assert_refused(import_vector(&owner, data, 4), "the DLPack tensor is NULL");
    assert_int_equal(owner.releases, 1);
}

TEST_ON_REF(odd_layouts_are_copied) {
    float data[] = {0, 1, 2, 3}, room[5];
    producer owner;
    gr_dlpack *reversed = offer(&owner, data + 1, GR_SHAPE(2, 2), GR_SHAPE(2, -1));
    assert_values(gr_from_dlpack(context, reversed), 0, 1, 0, 3, 2);
    assert_int_equal(owner.releases, 1);

    void *unaligned = memcpy((char *)room + 1, data, sizeof data);
    assert_values(import_vector(&owner, unaligned, 4), 0, 0, 1, 2, 3);
    assert_int_equal(owner.releases, 1);

    gr_dlpack *empty = gr_to_dlpack(import_vector(&owner, NULL, 0));
    assert_int_equal(owner.releases, 1);
    assert_shape(gr_from_dlpack(context, empty), GR_SHAPE(0));
}

static void assert_exports_read_only(gr_tensor *x, bool read_only) {
    gr_dlpack *lent = gr_to_dlpack(x);
    assert_int_equal(lent->flags, read_only ? GR_DLPACK_READ_ONLY : 0);
    lent->deleter(lent);
}

TEST_ON_REF(read_only_memory_refuses_every_write) {
    static const float data[] = {1, 2, 3}; // a write would crash
    producer owner;
    offer(&owner, (void *)data, GR_SHAPE(3), GR_SCALAR)->flags = GR_DLPACK_READ_ONLY;
    owner.managed.deleter = NULL;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = gr_from_dlpack(context, &owner.managed);
    assert_refused(gr_write(x, data, sizeof data), "read-only");
    assert_refused(gr_write(gr_slice(x, 0, 0, 3, 2), data, 8), "read-only");
    assert_refused(gr_assign(x, VECTOR(0)), "read-only");
    assert_refused(gr_add_to(gr_detach(x), x), "read-only");
    assert_exports_read_only(x, true);

    // An optimizer never gets at it, since a parameter starts as a copy.
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *weights = gr_module_add(module, "weights", x);
    gr_backward(gr_mse(weights, VECTOR(0, 0, 0)));
    gr_optimizer_step(gr_sgd(module, 0.75, 0));
    assert_values(weights, 1e-6, 0.5, 1, 1.5);
    assert_values(x, 0, 1, 2, 3);
    gr_module_destroy(module);
    gr_scope_end(scope);
}

TEST_ON_REF(overlapping_elements_are_read_only) {
    static float data[] = {1, 2, 3, 4};
    static producer owner;
    gr_tensor *windows =
        gr_from_dlpack(context, offer(&owner, data, GR_SHAPE(3, 2), GR_SHAPE(1, 1)));
    assert_values(windows, 0, 1, 2, 2, 3, 3, 4);
    assert_refused(gr_add_to(windows, VECTOR(1)), "its elements may overlap");
    assert_exports_read_only(gr_broadcast(VECTOR(1, 2), GR_SHAPE(2, 2)), true);
    assert_exports_read_only(gr_slice(gr_zeros(context, GR_F32, GR_SHAPE(3, 5)), 1, 0, 5, 2),
                             false);
}

TEST_ON_REF(a_write_is_seen_through_another_import) {
    static float data[] = {1, 2, 3, 4};
    static producer owners[2];
    gr_tensor *head = import_vector(&owners[0], data, 3);
    gr_tensor *tail = import_vector(&owners[1], data + 1, 3);
    gr_tensor *loss = gr_mse(gr_mul(gr_require_grad(VECTOR(1)), head), VECTOR(0, 0, 0));
    gr_assign(tail, head);
    assert_values(tail, 0, 1, 2, 3);
    assert_refused(gr_backward(loss), "has been overwritten");

    gr_tensor *own = VECTOR(1, 2, 3, 4);
    gr_tensor *back = gr_from_dlpack(context, gr_to_dlpack(gr_slice(own, 0, 1, 4, 1)));
    gr_assign(back, gr_slice(own, 0, 0, 3, 1));
    assert_values(own, 0, 1, 1, 2, 3);
}

static void *delete_it(void *managed) {
    ((gr_dlpack *)managed)->deleter(managed);
    return NULL;
}

TEST_ON_REF(an_export_outlives_its_scope_and_context) {
    float data[] = {7};
    producer owner;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = VECTOR(1, 2, 3);
    gr_dlpack *lent[] = {gr_to_dlpack(gr_slice(x, 0, 1, 3, 1)), gr_to_dlpack(x),
                         gr_to_dlpack(import_vector(&owner, data, 1))};
    gr_scope_end(scope);
    VECTOR(0, 0, 0); // would get the same block from the pool

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, delete_it, lent[1]), 0);
    gr_close(context);
    pthread_join(thread, NULL);
    context = gr_open("ref");
    assert_values(gr_from_dlpack(context, lent[0]), 0, 2, 3);
    assert_ptr_equal(lent[2]->dl_tensor.data, data);
    assert_int_equal(owner.releases, 0);
    delete_it(lent[2]);
    assert_int_equal(owner.releases, 1);
}

TEST_ON_REF(an_activation_in_half_precision_is_lent_as_f32) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *y = gr_matmul(F32(GR_SHAPE(2, 1), 2, 3), F32(GR_SHAPE(1, 1), 1));
    gr_dlpack *lent = gr_to_dlpack(gr_slice(y, 0, 1, 2, 1));
    float *element = lent->dl_tensor.data;
    assert_int_equal(lent->dl_tensor.dtype.bits, 32);
    assert_close(*element, 3, 0);
    *element = 257;
    assert_values(y, 0, 2, 257);
    delete_it(lent);
}

TEST_ON_REF(a_shared_weight_is_cast_at_each_use) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *x = VECTOR(1), *w = gr_require_grad(VECTOR(2));
    assert_values(gr_matmul(x, w), 0, 2);
    gr_dlpack *lent = gr_to_dlpack(w);
    for (int value = 3; value <= 4; value++) {
        *(float *)lent->dl_tensor.data = (float)value;
        assert_values(gr_matmul(x, w), 0, value);
    }
    delete_it(lent);
}

TEST_ON_REF(every_type_makes_the_round_trip) {
    for (int dtype = 0; dtype < GR_DTYPE_COUNT; dtype++) {
        gr_tensor *x =
            gr_from_dlpack(context, gr_to_dlpack(gr_full(context, (gr_dtype)dtype, GR_SCALAR, 3)));
        assert_int_equal(gr_dtype_of(x), dtype);
        assert_values(x, 0, 3);
    }
}

static gr_backend_ops *reopen_with(gr_host_run *run) {
    gr_close(context);
    gr_error error = {0};
    context = gr_context_create(gr_host_open("other", "ref, changed", run, &error), &error);
    return (gr_backend_ops *)context->backend->ops;
}

TEST_ON_REF(a_device_with_its_own_memory_gets_a_copy) {
    gr_backend_ops *ops = reopen_with(gr_ref_run);
    ops->wrap = NULL;
    ops->address = NULL;
    ops->surrender = NULL;
    float data[] = {1, 2, 3};
    producer owners[2];
    gr_tensor *dense = import_vector(&owners[0], data, 3);
    gr_tensor *ends = gr_from_dlpack(context, offer(&owners[1], data, GR_SHAPE(2), GR_SHAPE(2)));
    assert_true(owners[0].releases == 1 && owners[1].releases == 1);
    data[0] = 9;
    assert_values(dense, 0, 1, 2, 3);
    assert_values(ends, 0, 1, 3);
    assert_refused(gr_to_dlpack(dense), "other does not share its memory");
}

static bool device_busy;

static bool run_later(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    device_busy = true;
    return gr_ref_run(self, instruction, error);
}

static bool finish(gr_backend *self, gr_error *error) {
    (void)self, (void)error;
    device_busy = false;
    return true;
}

static void count_idle_release(gr_dlpack *managed) {
    assert_false(device_busy);
    count_release(managed);
}

TEST_ON_REF(memory_changes_hands_only_when_the_device_is_done) {
    reopen_with(run_later)->synchronize = finish;
    float data[] = {1, 2};
    producer owner;
    offer(&owner, data, GR_SHAPE(2), GR_SCALAR)->deleter = count_idle_release;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *y = gr_scope_return(scope, gr_exp(gr_from_dlpack(context, &owner.managed)));
    assert_int_equal(owner.releases, 1);
    delete_it(gr_to_dlpack(gr_exp(y)));
    assert_false(device_busy);
}
