// The Vulkan ladder, at every shape of the device that the argument names.
#include "backend/extension.h"
#include "backend/vulkan_backend.h"
#include "base/testing.h"
#include "coopmat/coopmat_ladder.h"
#include "products.h"

#include <stdio.h>
#include <stdlib.h>

static gr_backend *backend;
static gr_vulkan_device *device;

static bool multiply(const rung_under_test *self, const gr_instruction *matmul, gr_error *error) {
    return gr_coopmat_multiply(device, self->rung, *(const gr_vulkan_shape *)self->shape,
                               gr_gpu_product_of(matmul), error);
}

TEST(every_rung_is_right_at_every_shape) {
    if (getenv("GRADUS_EXPECTED_SHAPES"))
        assert_non_null(gr_coopmat_best_shape(device));
    if (!gr_coopmat_best_shape(device))
        skip();
    for (const gr_vulkan_shape *x = device->shapes; x < device->shapes + device->shape_count; x++) {
        for (int i = 0; i < GR_COOPMAT_RUNGS && gr_coopmat_takes(device, *x); i++) {
            const gr_coopmat_rung *rung = &gr_coopmat_ladder[i];
            printf("%s at %u x %u x %u\n", rung->name, x->m, x->n, x->k);
            rung_under_test self = {backend, rung->name, GR_PRECISION_F16, multiply, rung, x};
            check_exact_products(&self);
            check_exact_product(&self, 130, 135, 70);
            check_random_product(&self);
            check_special_values(&self);
        }
    }
}

static bool run(const rung_under_test *self, const gr_instruction *matmul, gr_error *error) {
    return self->backend->ops->run(self->backend, matmul, error);
}

// The ordinary path is one dispatch, and the matrix units' has two more that pack.
TEST(the_back_end_uses_matrix_units_for_f16_alone) {
    for (gr_precision p = GR_PRECISION_F32; p <= GR_PRECISION_F16; p++) {
        bool has_units = p == GR_PRECISION_F16 && gr_coopmat_best_shape(device);
        assert_int_equal(gr_extension_for(backend, p) != NULL, has_units);
        int64_t before = device->gpu.counts.dispatches;
        check_random_product(&(rung_under_test){backend, "the back end", p, .multiply = run});
        assert_int_equal(device->gpu.counts.dispatches - before, has_units ? 3 : 1);
    }
}

static rung_under_test engine_rung(void) {
    if (!gr_coopmat_best_shape(device))
        skip();
    return (rung_under_test){backend, "the back end", GR_PRECISION_F16, .multiply = run};
}

// With the smallest tiles, since lavapipe takes ten seconds to compile each layout of the largest.
TEST(halves_are_read_where_they_lie) {
    gr_coopmat_rung rung = gr_coopmat_ladder[GR_COOPMAT_RUNGS - 1];
    rung.side = 1;
    rung_under_test self = engine_rung();
    self.multiply = multiply;
    self.rung = &rung;
    self.shape = gr_coopmat_best_shape(device);
    int64_t before = device->gpu.counts.dispatches;
    check_layouts(&self);
    assert_int_equal(device->gpu.counts.dispatches - before, 5); // one for each product
}

TEST(a_long_k_among_few_tiles_is_split) {
    rung_under_test self = engine_rung();
    int64_t before = device->gpu.counts.dispatches;
    check_product(&self, (form){7, 6, 8200, .transposed = 1, .halves = true, .c_dtype = GR_F16,
                                .padded = true, .inner = 2});
    assert_int_equal(device->gpu.counts.dispatches - before, 2);
}

TEST(the_ordinary_path_stores_halves_itself) {
    rung_under_test self = {backend, "the back end", GR_PRECISION_BF16, .multiply = run};
    int64_t before = device->gpu.counts.dispatches;
    check_product(&self, (form){9, 12, 7, .halves = true, .c_dtype = GR_BF16});
    check_product(&self, (form){2, 11, 7, .halves = true, .c_dtype = GR_F16});
    assert_int_equal(device->gpu.counts.dispatches - before, 2);
}

// Debian's lavapipe takes such a k in three pieces.
TEST(a_c_of_halves_is_rounded_once_however_long_k_is) {
    rung_under_test self = {backend, "the back end", GR_PRECISION_BF16, .multiply = run};
    check_product(&self, (form){4, 40, 1100, .halves = true, .c_dtype = GR_BF16});
}

TEST(the_largest_shape_that_fits_is_chosen) {
    gr_vulkan_device card = {.most_threads = 1024,
                             .shared_bytes = 32768,
                             .subgroup_size = 32,
                             .shapes = {{16, 8, 8}, {48, 16, 16}, {16, 16, 16}, {16, 8, 16}},
                             .shape_count = 4,
                             .gpu.most_iterations = INT64_MAX};
    assert_ptr_equal(gr_coopmat_best_shape(&card), &card.shapes[2]);
    card.shared_bytes = 8192;
    assert_ptr_equal(gr_coopmat_best_shape(&card), &card.shapes[3]);
    card.gpu.most_iterations = 65535;
    assert_null(gr_coopmat_best_shape(&card));
    card.gpu.most_iterations = INT64_MAX;
    snprintf(card.gpu.model, sizeof card.gpu.model, "NVIDIA GeForce GTX 1660 Ti");
    assert_null(gr_coopmat_best_shape(&card));
}

int main(int argc, char **argv) {
    backend = open_or_exit(argc > 1 ? argv[1] : "vulkan:0");
    device = gr_vulkan_device_of(backend);
    int failed = RUN_TESTS();
    backend->ops->close(backend);
    return failed;
}
