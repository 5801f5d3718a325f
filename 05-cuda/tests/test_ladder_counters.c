// What each rung claims about memory, held to gpusim's counters.
#include "base/testing.h"
#include "cuda/driver.h"
#include "ladder/gemm_ladder.h"

#include <gpusim.h>
#include <string.h>

enum { SIDE = 128, DEPTH = 32, PRODUCTS = SIDE * SIDE * DEPTH };

static gr_cuda_device *device;
static gr_cuda_buffer *buffers[3];

static void reset_counters(void) {
    gr_cuda_symbol(device->api, "gpusimResetCounters")();
}

static gpusim_counters counters_after(bool launched, gr_error *error) {
    if (!launched || !gr_cuda_synchronize(device, error))
        fail_msg("%s", error->message);
    gpusim_counters counters;
    ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(device->api, "gpusimGetCounters"))(
        NULL, &counters, sizeof counters);
    return counters;
}

static gpusim_counters count_rung(const char *name) {
    const gr_cuda_gemm_rung *rung = gr_cuda_gemm_ladder;
    while (strcmp(rung->name, name) != 0)
        rung++;
    gr_cuda_gemm problem = {
        SIDE, SIDE, DEPTH, 1, 0, buffers[0]->address, buffers[1]->address, buffers[2]->address};
    gr_error error = {0};
    reset_counters();
    return counters_after(gr_cuda_run_gemm_rung(device, rung, problem, &error), &error);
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
        gr_cuda_operand along_k = {.line_stride = DEPTH, .depth_stride = 1};
        gr_cuda_operand across = {.line_stride = 1, .depth_stride = SIDE};
        gr_cuda_product product = {.m = SIDE,
                                   .n = SIDE,
                                   .k = DEPTH,
                                   .alpha = 1,
                                   .batch.count = 1,
                                   .a = variant & 1 ? along_k : across,
                                   .b = variant & 2 ? along_k : across,
                                   .c = buffers[2]->address,
                                   .c_row_stride = SIDE,
                                   .c_column_stride = 1};
        product.a.start = buffers[0]->address;
        product.b.start = buffers[1]->address;
        gr_cuda_path path = variant & 4 ? GR_CUDA_SMALL_TILES : GR_CUDA_LARGE_TILES;
        gr_error error = {0};
        reset_counters();
        gpusim_counters counters = counters_after(
            gr_cuda_multiply(device, product, GR_F32, GR_PRECISION_F32, path, &error), &error);

        assert_int_equal(counters.launches, 1);
        assert_int_equal(counters.load_bytes, (variant & 4 ? 4 : 2) * sizeof(float[SIDE][DEPTH]));
        assert_int_equal(32 * counters.load_sectors, counters.load_bytes);
        assert_int_equal(32 * counters.store_sectors, sizeof(float[SIDE][SIDE]));
        assert_true(counters.shared_accesses > 0);
        assert_int_equal(counters.bank_conflicts, 0);
    }
}

static int open_device(void **state) {
    (void)state;
    static const float zeros[SIDE][SIDE];
    gr_error error = {0};
    device = gr_cuda_open("gpusim:0", &error);
    for (size_t i = 0; i < GR_COUNT(buffers) && error.status == GR_OK; i++) {
        buffers[i] = gr_cuda_allocate(device, sizeof zeros, &error);
        if (buffers[i])
            gr_cuda_upload(device, buffers[i]->address, zeros, sizeof zeros, &error);
    }
    print_error("%s", error.message);
    return error.status != GR_OK;
}

static int close_device(void **state) {
    (void)state;
    for (size_t i = 0; i < GR_COUNT(buffers); i++)
        gr_cuda_release(device, buffers[i]);
    gr_cuda_close(device);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rung_moves_less),
        cmocka_unit_test(the_top_rung_wastes_no_byte_and_has_no_bank_conflict),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
