// Runs the parts of the suite on one back end.
#include "conformance.h"

gr_context *reference;

static gr_scope device_scope, reference_scope;

int begin_test(void **state) {
    (void)state;
    describe_case("on %s", gr_device_name(context));
    device_scope = gr_scope_begin(context);
    reference_scope = gr_scope_begin(reference);
    return 0;
}

int end_test(void **state) {
    (void)state;
    bool failed = gr_synchronize(context) != GR_OK;
    if (failed)
        print_error("the test left a failure behind: %s\n", gr_error_message(context));
    gr_clear_error(context);
    gr_clear_error(reference);
    gr_record_gradients(context, true);
    gr_scope_end(device_scope);
    gr_scope_end(reference_scope);
    return failed;
}

bool device_has(gr_dtype dtype) {
    return dtype != GR_F64 || context->backend->has_f64;
}

int64_t scaled(int64_t size, int64_t emulated_size) {
    return context->backend->emulated ? emulated_size : size;
}

int run_conformance(gr_backend *backend, const char *filter) {
    static int (*const parts[])(void) = {
        check_memory,    check_maps,         check_reduces,  check_matmuls,          check_indexing,
        check_ops,       check_known_values, check_training, check_precision,        check_storage,
        check_gradients, check_attention,    check_formats,  check_formatted_tensors};
    printf("Conformance of %s (%s)\n", backend->name, backend->description);
    if (backend->emulated)
        printf("The device is emulated, so the largest cases are scaled down.\n");
    context = gr_context_create(backend, &(gr_error){0});
    reference = gr_open("ref");
    cmocka_set_test_filter(filter);

    int failed = 0;
    if (gr_ok(context) && gr_ok(reference)) {
        for (size_t i = 0; i < GR_COUNT(parts); i++)
            failed += parts[i]();
    } else {
        print_error("%s\n", gr_error_message(gr_ok(context) ? reference : context));
        failed = 1;
    }
    gr_close(context);
    gr_close(reference);
    return failed;
}
