// The CUDA ladder, on the device that the first argument names. A second argument chooses tests.
#include "base/testing.h"
#include "cuda/backend.h"
#include "gpusim.h"
#include "mma/mma_ladder.h"
#include "products.h"

#include <string.h>

static gr_backend *backend;
static gr_cuda_device *device;

static bool multiply(const rung_under_test *self, const gr_instruction *matmul, gr_error *error) {
    return gr_mma_multiply(device, self->rung, gr_cuda_product_of(matmul), matmul->in[0].dtype,
                           self->precision, error);
}

static rung_under_test trial(const gr_mma_rung *rung, gr_precision precision) {
    return (rung_under_test){backend, rung->name, precision, multiply, rung, NULL};
}

// Checks each rung whose name starts so, at each precision that the device has for it.
static void on_rungs(const char *prefix, void (*check)(const rung_under_test *)) {
    int count = 0;
    for (const gr_mma_rung *rung = gr_mma_ladder; rung < gr_mma_ladder + gr_mma_ladder_length;
         rung++)
        for (gr_precision p = GR_PRECISION_TF32; p <= GR_PRECISION_F16; p++) {
            rung_under_test self = trial(rung, p);
            if (strncmp(rung->name, prefix, strlen(prefix)) == 0 &&
                !gr_mma_obstacle(device, rung, p)) {
                check(&self);
                count++;
            }
        }
    if (count == 0)
        skip();
}

static void check_all(const rung_under_test *self) {
    check_exact_products(self);
    check_random_product(self);
    check_special_values(self);
}

static void rung_wmma_is_right(void **state) {
    (void)state;
    on_rungs("wmma", check_all);
}

static void rung_mma_is_right(void **state) {
    (void)state;
    on_rungs("mma", check_all);
}

static void rung_async_is_right(void **state) {
    (void)state;
    on_rungs("async", check_all);
}

static void rung_wgmma_is_right(void **state) {
    (void)state;
    on_rungs("wgmma", check_all);
}

// Ten rows of tiles make a band and a part. Three tiles along k leave the ring at odd places.
static void check_many_tiles(const rung_under_test *self) {
    if (self->precision != GR_PRECISION_BF16)
        return;
    check_exact_product(self, 1160, 70, 130);
    check_exact_product(self, 5, 520, 130);
}

static void a_block_that_stays_takes_tile_after_tile(void **state) {
    (void)state;
    int multiprocessors = device->multiprocessors;
    device->multiprocessors = 2;
    on_rungs("wgmma", check_many_tiles);
    device->multiprocessors = multiprocessors;
}

static gpusim_counters counted(const char *kernel) {
    gpusim_counters counters = {0};
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(device->api, "gpusimGetCounters"))(
        kernel, &counters, sizeof counters);
    return counters;
}

static void check_conflicts(const rung_under_test *self) {
    gpusim_counters before = counted(NULL), packing = counted("mma_pack");
    check_exact_product(self, 70, 70, 200);
    assert_true(counted(NULL).shared_accesses - before.shared_accesses >
                counted("mma_pack").shared_accesses - packing.shared_accesses + 100);
    assert_int_equal(counted(NULL).bank_conflicts - before.bank_conflicts,
                     counted("mma_pack").bank_conflicts - packing.bank_conflicts);
}

static void the_rungs_above_wmma_have_no_bank_conflicts(void **state) {
    (void)state;
    if (!device->emulated)
        skip();
    on_rungs("mma", check_conflicts);
    on_rungs("async", check_conflicts);
    on_rungs("wgmma", check_conflicts);
}

static void choice_follows_the_architecture(void **state) {
    (void)state;
    int architecture = device->architecture;
    const char *expected = architecture == 90   ? "wgmma-fitted"
                           : architecture >= 80 ? "async-pipeline"
                                                : "mma-ldmatrix";
    assert_null(gr_mma_best_rung(device, GR_PRECISION_F32));
    for (gr_precision p = GR_PRECISION_TF32; p <= GR_PRECISION_F16; p++) {
        const gr_mma_rung *best = gr_mma_best_rung(device, p);
        if (architecture < 80 && p != GR_PRECISION_F16) {
            assert_null(best);
            continue;
        }
        assert_string_equal(best->name, expected);
        rung_under_test self = trial(best, p);
        check_exact_product(&self, 40, 50, 200); // so its shared memory fits
    }
}

static void choice_steps_down_for_want_of_shared_memory(void **state) {
    (void)state;
    gr_cuda_device small = *device;
    small.shared_bytes_limit = 64 << 10;
    assert_string_equal(gr_mma_best_rung(&small, GR_PRECISION_F16)->name, "mma-ldmatrix");
    gr_error error = {0};
    assert_false(gr_mma_launch(&small, &gr_mma_ladder[3], &(gr_cuda_product){0},
                               (gr_mma_operand[2]){0}, GR_PRECISION_F16, &error));
    assert_contains(error.message, small.architecture < 80 ? "8.0" : "too little shared memory");
}

int main(int argc, char **argv) {
    backend = open_or_exit(argc > 1 ? argv[1] : "gpusim:0");
    device = gr_cuda_device_of(backend);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rung_wmma_is_right),
        cmocka_unit_test(rung_mma_is_right),
        cmocka_unit_test(rung_async_is_right),
        cmocka_unit_test(rung_wgmma_is_right),
        cmocka_unit_test(a_block_that_stays_takes_tile_after_tile),
        cmocka_unit_test(the_rungs_above_wmma_have_no_bank_conflicts),
        cmocka_unit_test(choice_follows_the_architecture),
        cmocka_unit_test(choice_steps_down_for_want_of_shared_memory),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    backend->ops->close(backend);
    return failed;
}
