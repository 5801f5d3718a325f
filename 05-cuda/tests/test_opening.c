// What a user is told on each kind of machine. A driver reads its settings once, so each case has a
// process of its own: the argument names it, and Backend.cmake sets its scene.
#include "backend/cuda_backend.h"
#include "support.h"
#include "tensor/core.h"

#include <string.h>

static void check_refusal(const char *device, const char *reason) {
    context = gr_open(device);
    assert_int_equal(gr_synchronize(context), GR_DEVICE);
    assert_contains(gr_error_message(context), reason);
    gr_close(context);
}

static void check_none(const char *family, const char *reason) {
    gr_error error = {0};
    assert_int_equal(gr_cuda_count_devices(family, &error), 0);
    assert_contains(error.message, reason);
    check_refusal(family, reason);
}

static void check_auto_is_the_cpu(void) {
    context = gr_open("auto");
    assert_string_equal(gr_device_name(context), "cpu");
    assert_null(gr_cuda_device_of(context->backend));
    gr_close(context);
}

static void no_driver(void **state) {
    (void)state;
    check_none("cuda", "no NVIDIA driver was found");
    check_auto_is_the_cpu();
}

static void no_device(void **state) {
    (void)state;
    check_none("gpusim", "the driver finds no device");
}

static void old_driver(void **state) {
    (void)state;
    if (CUDA_VERSION <= 12040)
        skip();
    char needed[64];
    snprintf(needed, sizeof needed, "it supports CUDA 12.4, and the PTX needs CUDA %d.%d",
             CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    check_none("gpusim", needed);
}

static void gpusim_as_the_driver(void **state) {
    (void)state;
    context = gr_open("cuda:0");
    assert_values(gr_negate(VECTOR(1, 2)), 0, -1, -2);
    assert_true(context->backend->emulated);
    gr_close(context);
    check_auto_is_the_cpu();
}

static void two_devices(void **state) {
    (void)state;
    gr_error error = {0};
    assert_int_equal(gr_cuda_count_devices("gpusim", &error), 2);
    check_refusal("gpusim:2", "no such device: the driver has 2, up to gpusim:1");
    assert_null(gr_cuda_open("gpusim:x", &error));
    assert_contains(error.message, "expected cuda:N or gpusim:N");

    // Their work is interleaved, and the first two share a context.
    gr_context *owners[] = {gr_open("gpusim:0"), gr_open("gpusim"), gr_open("gpusim:1")};
    gr_tensor *x[GR_COUNT(owners)];
    for (size_t i = 0; i < GR_COUNT(owners); i++)
        x[i] = gr_full(owners[i], GR_F32, GR_SHAPE(5), (double)i + 1);
    for (size_t i = 0; i < GR_COUNT(owners); i++) {
        assert_close(gr_item(gr_sum(x[i], 0)), 5 * ((double)i + 1), 0);
        gr_close(owners[i]);
    }
}

static void full_memory(void **state) {
    (void)state;
    const int64_t mebibyte = 1 << 18; // of f32; the device has 4
    context = gr_open("gpusim:0");
    gr_tensor *x = VECTOR(1, 2);
    gr_scope scope = gr_scope_begin(context);
    assert_non_null(gr_zeros(context, GR_F32, GR_SHAPE(2 * mebibyte)));
    assert_null(gr_zeros(context, GR_F32, GR_SHAPE(3 * mebibyte)));
    assert_int_equal(gr_synchronize(context), GR_NO_MEMORY);
    assert_refused(0, "gpusim:0 is out of memory: cannot allocate 3145728 bytes, with 1 MiB free");
    assert_values(gr_negate(x), 0, -1, -2);
    gr_scope_end(scope);
    // This fits only if the pool gives back what is idle.
    assert_values(gr_slice(gr_full(context, GR_F32, GR_SHAPE(3 * mebibyte), 7), 0, 0, 1, 1), 0, 7);
    gr_close(context);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_driver),   cmocka_unit_test(no_device),
        cmocka_unit_test(old_driver),  cmocka_unit_test(gpusim_as_the_driver),
        cmocka_unit_test(two_devices), cmocka_unit_test(full_memory),
    };
    for (size_t i = 0; i < GR_COUNT(tests) && argc == 2; i++) {
        if (strcmp(argv[1], tests[i].name) == 0) {
            cmocka_set_test_filter(argv[1]);
            return cmocka_run_group_tests(tests, NULL, NULL);
        }
    }
    fprintf(stderr, "usage: %s CASE\n", argv[0]);
    return 2;
}
