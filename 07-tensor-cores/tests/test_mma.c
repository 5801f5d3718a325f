// The CUDA ladder, on the device that the first argument names. A second argument chooses tests.
#include "backend/cuda_backend.h"
#include "base/testing.h"
#include "cards.h"
#include "gpusim.h"
#include "mma/mma_ladder.h"
#include "products.h"

#include <stdio.h>
#include <string.h>

static gr_backend *backend;
static gr_cuda_device *device;

static bool multiply(const rung_under_test *self, const gr_instruction *matmul, gr_error *error) {
    return gr_mma_multiply(device, self->rung, gr_gpu_product_of(matmul), self->precision, error);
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

TEST(rung_wmma_is_right) {
    on_rungs("wmma", check_all);
}

TEST(rung_mma_is_right) {
    on_rungs("mma", check_all);
}

TEST(rung_async_is_right) {
    on_rungs("async", check_all);
}

TEST(rung_wgmma_is_right) {
    on_rungs("wgmma", check_all);
}

// Ten rows of tiles make a band and a part. Three tiles along k leave the ring at odd places.
static void check_many_tiles(const rung_under_test *self) {
    if (self->precision != GR_PRECISION_BF16)
        return;
    check_exact_product(self, 1160, 70, 130);
    check_exact_product(self, 5, 520, 130);
}

TEST(a_block_that_stays_takes_tile_after_tile) {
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

TEST(the_rungs_above_wmma_have_no_bank_conflicts) {
    if (!device->gpu.emulated)
        skip();
    on_rungs("mma", check_conflicts);
    on_rungs("async", check_conflicts);
    on_rungs("wgmma", check_conflicts);
}

static void on_engine_rungs(void (*check)(const rung_under_test *)) {
    on_rungs("mma", check);
    if (device->architecture >= 80)
        on_rungs("async", check);
    if (device->architecture == 90)
        on_rungs("wgmma-fitted", check);
}

static uint64_t launches(const char *kernel) {
    return device->gpu.emulated ? counted(kernel).launches : 0;
}

static void check_in_place(const rung_under_test *self) {
    if (self->precision == GR_PRECISION_TF32)
        return;
    uint64_t before = launches("mma_pack");
    check_layouts(self);
    assert_int_equal(launches("mma_pack"), before);
}

TEST(rung_reads_halves_where_they_lie) {
    on_engine_rungs(check_in_place);
}

TEST(every_width_of_tile_takes_every_layout) {
    const gr_mma_rung *fitted = &gr_mma_ladder[gr_mma_ladder_length - 2];
    if (gr_mma_obstacle(device, fitted, GR_PRECISION_BF16))
        skip();
    for (int i = 0; i < GR_MMA_TILINGS; i++) {
        gr_mma_rung rung = *fitted;
        rung.tilings[0] = fitted->tilings[i];
        rung.tilings[1].kernel = NULL;
        rung_under_test self = trial(&rung, GR_PRECISION_BF16);
        for (unsigned transposed = 0; transposed < 4; transposed++)
            check_product(&self, (form){9, rung.tilings[0].columns + 1, 20, transposed,
                                        .halves = true, .padded = true});
    }
}

// The last part is short, and C's rows end inside a vector.
static void check_split(const rung_under_test *self) {
    if (self->precision != GR_PRECISION_F16)
        return;
    uint64_t before = launches("mma_add_splits");
    check_product(self, (form){17, 66, 1100, .transposed = 1, .halves = true, .c_dtype = GR_F16,
                               .padded = true, .inner = 2});
    assert_int_equal(launches("mma_add_splits") - before, device->gpu.emulated);
}

TEST(rung_splits_a_long_k_among_few_tiles) {
    on_engine_rungs(check_split);
}

// A whole number of sectors in each line, as in a network's layers.
static void check_sectors(const rung_under_test *self) {
    if (self->precision != GR_PRECISION_BF16)
        return;
    for (unsigned transposed = 0; transposed < 3; transposed++) {
        gpusim_counters before = counted(NULL);
        check_product(self, (form){32, 128, 64, transposed, .halves = true,
                                   .c_dtype = transposed == 1 ? GR_F32 : GR_BF16});
        gpusim_counters after = counted(NULL);
        assert_true(after.store_bytes > before.store_bytes);
        assert_int_equal(after.store_bytes - before.store_bytes,
                         32 * (after.store_sectors - before.store_sectors));
        assert_int_equal(after.load_bytes - before.load_bytes,
                         32 * (after.load_sectors - before.load_sectors));
        assert_int_equal(after.bank_conflicts, before.bank_conflicts);
    }
}

TEST(every_byte_of_every_sector_is_used_in_each_layout) {
    if (!device->gpu.emulated)
        skip();
    on_engine_rungs(check_sectors);
}

static uint64_t sectors_loaded(const gr_mma_rung *rung, unsigned transposed) {
    rung_under_test self = trial(rung, GR_PRECISION_BF16);
    uint64_t before = counted(NULL).load_sectors;
    check_product(&self, (form){256, 192, 16, transposed, .halves = true});
    return counted(NULL).load_sectors - before;
}

TEST(a_cluster_loads_b_once) {
    const gr_mma_rung *cluster = &gr_mma_ladder[gr_mma_ladder_length - 1];
    if (!device->gpu.emulated || gr_mma_obstacle(device, cluster, GR_PRECISION_BF16))
        skip();
    gr_mma_rung alone = cluster[-1];
    alone.tilings[2].kernel = NULL; // the narrowest, which the cluster lacks
    assert_int_equal(sectors_loaded(&alone, 1) - sectors_loaded(cluster, 1),
                     sizeof(uint16_t[16][192]) / 32);
}

TEST(choice_follows_the_architecture) {
    int architecture = device->architecture;
    const char *expected = architecture == 90   ? "wgmma-fitted"
                           : architecture >= 80 ? "async-pipeline"
                                                : "mma-ldmatrix";
    assert_null(gr_mma_best_rung(device, GR_PRECISION_F32));
    for (gr_precision p = GR_PRECISION_TF32; p <= GR_PRECISION_F16; p++) {
        const gr_mma_rung *best = gr_mma_best_rung(device, p);
        if (gr_lacks_tensor_cores(device->gpu.model) ||
            (architecture < 80 && p != GR_PRECISION_F16)) {
            assert_null(best);
            continue;
        }
        assert_string_equal(best->name, expected);
        rung_under_test self = trial(best, p);
        check_exact_product(&self, 40, 50, 200); // so its shared memory fits
    }
}

TEST(choice_steps_down_for_want_of_shared_memory) {
    gr_cuda_device small = *device;
    small.gpu.model[0] = '\0';
    small.shared_bytes_limit = 64 << 10;
    assert_string_equal(gr_mma_best_rung(&small, GR_PRECISION_F16)->name, "mma-ldmatrix");
    gr_error error = {0};
    assert_false(
        gr_mma_launch(&small, &gr_mma_ladder[3], &(gr_gpu_product){0}, GR_PRECISION_F16, &error));
    assert_contains(error.message, small.architecture < 80 ? "8.0" : "too little shared memory");
}

static bool has_a_rung(const char *model) {
    gr_cuda_device turing = {.architecture = 75, .shared_bytes_limit = 64 << 10};
    snprintf(turing.gpu.model, sizeof turing.gpu.model, "%s", model);
    return gr_mma_best_rung(&turing, GR_PRECISION_F16) != NULL;
}

TEST(choice_knows_the_cards_without_tensor_cores) {
    static const char *const without[] = {"NVIDIA GeForce GTX 1630",
                                          "GeForce GTX 1650 with Max-Q Design",
                                          "NVIDIA GeForce GTX 1660 SUPER",
                                          "NVIDIA GeForce MX450",
                                          "NVIDIA GeForce MX550",
                                          "NVIDIA T400 4GB",
                                          "NVIDIA T500",
                                          "NVIDIA T550 Laptop GPU",
                                          "NVIDIA T600",
                                          "NVIDIA T1000 8GB",
                                          "NVIDIA T1200 Laptop GPU",
                                          "Quadro T2000",
                                          "NVIDIA CMP 30HX"};
    static const char *const with[] = {"Tesla T4",         "NVIDIA T4G",
                                       "GRID T4-16Q",      "Tesla T10",
                                       "NVIDIA TITAN RTX", "NVIDIA GeForce RTX 2060",
                                       "Quadro RTX 4000",  "NVIDIA RTX A1000",
                                       "NVIDIA RTX A400",  "NVIDIA GeForce MX570"};
    for (size_t i = 0; i < GR_COUNT(without); i++)
        assert_false(has_a_rung(without[i]));
    for (size_t i = 0; i < GR_COUNT(with); i++)
        assert_true(has_a_rung(with[i]));
}

int main(int argc, char **argv) {
    backend = open_or_exit(argc > 1 ? argv[1] : "gpusim:0");
    device = gr_cuda_device_of(backend);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    int failed = RUN_TESTS();
    backend->ops->close(backend);
    return failed;
}
