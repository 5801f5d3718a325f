// The Vulkan ladder, at every shape of the device that the argument names.
#include "backend/vulkan_backend.h"
#include "base/testing.h"
#include "coopmat/coopmat_ladder.h"
#include "products.h"
#include "tensor/provider.h"

#include <stdio.h>
#include <stdlib.h>

static gr_backend *backend;
static gr_vulkan_device *device;

static bool multiply(const rung_under_test *self, const gr_instruction *matmul, gr_error *error) {
    gr_vulkan_product product;
    return gr_vulkan_product_of(matmul, &product, error) &&
           gr_coopmat_multiply(device, self->rung, *(const gr_vulkan_shape *)self->shape, product,
                               error);
}

static void every_rung_is_right_at_every_shape(void **state) {
    (void)state;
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
static void the_back_end_uses_matrix_units_for_f16_alone(void **state) {
    (void)state;
    for (gr_precision p = GR_PRECISION_F32; p <= GR_PRECISION_F16; p++) {
        bool has_units = p == GR_PRECISION_F16 && gr_coopmat_best_shape(device);
        assert_int_equal(gr_provider_for(backend, p) != NULL, has_units);
        int64_t before = device->counts.dispatches;
        check_random_product(&(rung_under_test){backend, "the back end", p, .multiply = run});
        assert_int_equal(device->counts.dispatches - before, has_units ? 3 : 1);
    }
}

static void the_largest_shape_that_fits_is_chosen(void **state) {
    (void)state;
    gr_vulkan_device card = {.most_threads = 1024,
                             .shared_bytes = 32768,
                             .subgroup_size = 32,
                             .shapes = {{16, 8, 8}, {48, 16, 16}, {16, 16, 16}, {16, 8, 16}},
                             .shape_count = 4,
                             .most_iterations = INT64_MAX};
    assert_ptr_equal(gr_coopmat_best_shape(&card), &card.shapes[2]);
    card.shared_bytes = 8192;
    assert_ptr_equal(gr_coopmat_best_shape(&card), &card.shapes[3]);
    card.most_iterations = 65535;
    assert_null(gr_coopmat_best_shape(&card));
}

int main(int argc, char **argv) {
    backend = open_or_exit(argc > 1 ? argv[1] : "vulkan:0");
    device = gr_vulkan_device_of(backend);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rung_is_right_at_every_shape),
        cmocka_unit_test(the_back_end_uses_matrix_units_for_f16_alone),
        cmocka_unit_test(the_largest_shape_that_fits_is_chosen),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    backend->ops->close(backend);
    return failed;
}
