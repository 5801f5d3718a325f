// What each rung claims about memory, held to gpusim's counters.
#include "backend/cuda_backend.h"
#include "base/testing.h"
#include "device/driver.h"
#include "gpu/tests/weight_products.h"
#include "ladder/cuda_ladders.h"

#include <gpusim.h>
#include <string.h>

enum { SIDE = 128, DEPTH = 32, PRODUCTS = SIDE * SIDE * DEPTH };

static gr_cuda_device *device;
static gr_gpu_buffer *buffers[3];

static void reset_counters(void) {
    gr_cuda_symbol(device->api, "gpusimResetCounters")();
}

static gpusim_counters counters_after(bool launched, gr_error *error) {
    if (!launched || !gr_gpu_synchronize(&device->gpu, error))
        fail_msg("%s", error->message);
    gpusim_counters counters;
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(device->api, "gpusimGetCounters"))(
        NULL, &counters, sizeof counters);
    return counters;
}

static gr_gpu_product dense_product(void) {
    gr_gpu_product product = gr_gpu_dense_product(SIDE, SIDE, DEPTH, 1, 0);
    for (int i = GR_A; i <= GR_C; i++)
        product.matrices[i].buffer = buffers[i];
    return product;
}

static gpusim_counters count_rung(const char *name) {
    int rung = 0;
    while (strcmp(gr_cuda_ladders.gemm[rung].name, name) != 0)
        rung++;
    gr_gpu_product product = dense_product();
    gr_error error = {0};
    reset_counters();
    return counters_after(
        gr_gpu_run_gemm_rung(&device->gpu, &gr_cuda_ladders, rung, &product, &error), &error);
}

static void each_rung_moves_less(void **state) {
    (void)state;
    assert_int_equal(count_rung("naive").load_sectors, PRODUCTS / 32 * 33);
    assert_int_equal(count_rung("coalesced").load_sectors, PRODUCTS / 32 * 5);
    // Each element is loaded once for every tile that needs it, eight to a sector.
    assert_int_equal(count_rung("shared-tiles").load_sectors, 2 * PRODUCTS / 32 / 8);
    assert_int_equal(count_rung("register-tiles").load_sectors, 2 * PRODUCTS / 128 / 8);
    assert_true(count_rung("vector-loads").shared_accesses <
                count_rung("register-tiles").shared_accesses / 3);
    assert_true(count_rung("vector-loads").bank_conflicts > 0);
}

static void the_top_rung_wastes_no_byte_and_has_no_bank_conflict(void **state) {
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        gr_gpu_product product = dense_product();
        for (int i = GR_A; i <= GR_B; i++) {
            bool k_major = variant >> i & 1;
            product.matrices[i].line_stride = k_major ? DEPTH : 1;
            product.matrices[i].depth_stride = k_major ? 1 : SIDE;
        }
        gr_gpu_path path = variant & 4 ? GR_GPU_SMALL_TILES : GR_GPU_LARGE_TILES;
        gr_error error = {0};
        reset_counters();
        gpusim_counters counters = counters_after(
            gr_gpu_multiply(&device->gpu, &gr_cuda_kernels, product, path, &error), &error);

        assert_int_equal(counters.launches, 1);
        assert_int_equal(counters.load_bytes, (variant & 4 ? 4 : 2) * sizeof(float[SIDE][DEPTH]));
        assert_int_equal(32 * counters.load_sectors, counters.load_bytes);
        assert_int_equal(32 * counters.store_sectors, sizeof(float[SIDE][SIDE]));
        assert_true(counters.shared_accesses > 0);
        assert_int_equal(counters.bank_conflicts, 0);
    }
}

static gpusim_counters count_attention(int rung) {
    enum { LENGTH = 256, SIZE = 64 };
    gr_error error = {0};
    gr_view x = {(gr_buffer *)buffers[0], GR_F32, GR_SHAPE(1, 1, LENGTH, SIZE),
                 .strides = {0, 0, SIZE, 1}};
    gr_view out = x, log_totals = {(gr_buffer *)buffers[2], GR_F32, GR_SHAPE(1, 1, LENGTH),
                                   .strides = {0, 0, 1}};
    out.buffer = (gr_buffer *)buffers[1];
    gr_attention_work work = {.scale = 1,
                              .causality = GR_CAUSAL_FROM_START,
                              .dtype = GR_F32,
                              .batch = 1,
                              .heads = 1,
                              .key_heads = 1,
                              .query_count = LENGTH,
                              .key_count = LENGTH,
                              .head_size = SIZE,
                              .queries = &x,
                              .keys = &x,
                              .values = &x,
                              .out = &out,
                              .log_totals = &log_totals};
    reset_counters();
    return counters_after(gr_gpu_run_attention_rung(&device->gpu, &gr_cuda_kernels,
                                                    &gr_cuda_ladders.attention[rung], &work,
                                                    &error),
                          &error);
}

// The lesson works these out. A row of 64 floats is 8 sectors.
static void attention_stores_no_score_and_then_shares_its_keys(void **state) {
    (void)state;
    gpusim_counters composed = count_attention(0), online = count_attention(1),
                    tiled = count_attention(2);
    assert_true(composed.store_sectors > 5 * 256 * 256 / 8);
    assert_int_equal(online.store_sectors, 256 * 8);
    assert_int_equal(online.load_sectors, (256 + 2 * (256 * 257 / 2)) * 8);
    assert_int_equal(tiled.load_sectors, (256 + 2 * (64 + 128 + 192 + 256)) * 8);
    assert_int_equal(tiled.bank_conflicts, 0);
}

// Also holds the bytes that the kernel states for the cost report to those that it touches.
static gpusim_counters count_weights(gr_weight_format format, int64_t rows) {
    reset_counters();
    gr_gpu_effort stated =
        check_weight_product(&device->gpu, &gr_cuda_kernels,
                             (weight_trial){format, rows, 8, 512, GR_GPU_BEST_PATH, false});
    gpusim_counters counters = counters_after(true, &(gr_error){0});
    assert_int_equal(counters.launches, 1);
    assert_int_equal(counters.distinct_load_bytes + counters.distinct_store_bytes,
                     (uint64_t)stated.bytes);
    return counters;
}

// The lesson works these out. Each of the 8 warps takes 4 steps, and each step reads 16 sectors of
// A. It would read as many of B in f32, and 32 with each load if the lanes lay far apart.
static void weights_are_read_as_they_lie_and_side_by_side(void **state) {
    (void)state;
    enum { STEPS = 8 * 4, A_SECTORS = STEPS * 16 };
    assert_int_equal(count_weights(GR_WEIGHTS_F16, 1).load_sectors - A_SECTORS, STEPS * 8);
    assert_int_equal(count_weights(GR_WEIGHTS_Q4_0, 1).load_sectors - A_SECTORS, 272);
    for (gr_weight_format format = GR_WEIGHTS_F16; format < GR_WEIGHT_FORMATS; format++) {
        assert_in_range(count_weights(format, 1).load_sectors - A_SECTORS, STEPS, STEPS * 16 - 1);
        assert_int_equal(count_weights(format, 16).bank_conflicts, 0);
    }
}

static int open_device(void **state) {
    (void)state;
    static const float zeros[SIDE][SIDE];
    gr_error error = {0};
    device = gr_cuda_open("gpusim:0", &error);
    for (size_t i = 0; i < GR_COUNT(buffers) && error.status == GR_OK; i++) {
        buffers[i] = gr_gpu_allocate(&device->gpu, sizeof zeros, &error);
        if (buffers[i])
            gr_gpu_upload(&device->gpu, buffers[i], 0, zeros, sizeof zeros, &error);
    }
    print_error("%s", error.message);
    return error.status != GR_OK;
}

static int close_device(void **state) {
    (void)state;
    for (size_t i = 0; i < GR_COUNT(buffers); i++)
        gr_gpu_release(&device->gpu, buffers[i]);
    gr_cuda_close(device);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rung_moves_less),
        cmocka_unit_test(the_top_rung_wastes_no_byte_and_has_no_bank_conflict),
        cmocka_unit_test(attention_stores_no_score_and_then_shares_its_keys),
        cmocka_unit_test(weights_are_read_as_they_lie_and_side_by_side),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
