// Tensors to and from doubles, and assertions about them.
#include "support.h"

#include "base/alloc.h"
#include "tensor/core.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

gr_context *context;

static char description[256];

int open_ref(void **state) {
    (void)state;
    description[0] = '\0';
    context = gr_open("ref");
    return gr_synchronize(context) != GR_OK;
}

int close_ref(void **state) {
    (void)state;
    bool failed = gr_synchronize(context) != GR_OK;
    if (failed)
        print_error("the test left a failure behind: %s\n", gr_error_message(context));
    gr_close(context);
    return failed;
}

void describe_case(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(description, sizeof description, format, values);
    va_end(values);
}

const char *current_case(void) {
    return description;
}

void *must_allocate(int64_t count, size_t size) {
    void *block = gr_alloc((size_t)count, size);
    if (!block) {
        fail_msg("out of memory");
        abort(); // not reached, but cmocka does not declare so
    }
    return block;
}

double element_at(const void *array, gr_dtype dtype, int64_t index) {
    return gr_is_real(dtype) ? gr_load_real(array, dtype, index)
                             : (double)gr_load_integer(array, dtype, index);
}

double epsilon_of(gr_dtype dtype) {
    static const double epsilons[GR_DTYPE_COUNT] = {
        [GR_F64] = 0x1p-52, [GR_F32] = 0x1p-23, [GR_F16] = 0x1p-10, [GR_BF16] = 0x1p-7};
    return epsilons[dtype];
}

gr_tensor *tensor_of(gr_context *owner, gr_dtype dtype, gr_shape shape, const double *values) {
    int64_t count = gr_shape_count(&shape);
    void *elements = must_allocate(count, gr_element_size(dtype));
    for (int64_t i = 0; i < count; i++)
        gr_store_real(elements, dtype, i, values[i]);
    gr_tensor *tensor = gr_from(owner, dtype, shape, elements);
    gr_free(elements);
    return tensor;
}

double *values_of(gr_tensor *tensor) {
    int64_t count = gr_count(tensor);
    gr_dtype dtype = gr_dtype_of(tensor);
    void *elements = must_allocate(count, gr_element_size(dtype));
    if (gr_read(tensor, elements, (size_t)count * gr_element_size(dtype)) != GR_OK)
        fail_msg("%s: %s", description, gr_error_message(tensor ? tensor->context : context));
    double *values = must_allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = element_at(elements, dtype, i);
    gr_free(elements);
    return values;
}

void check_array(gr_tensor *tensor, const double *values, int64_t count, double tolerance,
                 const char *file, int line) {
    double *got = values_of(tensor);
    gr_assert_close((double)gr_count(tensor), (double)count, 0, "the count", file, line);
    for (int64_t i = 0; i < count; i++) {
        if (fabs(got[i] - values[i]) <= tolerance) // most are, and need no name
            continue;
        char what[sizeof description + 32];
        snprintf(what, sizeof what, "%s: element %" PRId64, description, i);
        gr_assert_close(got[i], values[i], tolerance, what, file, line);
    }
    gr_free(got);
}

void check_shape(const gr_tensor *tensor, gr_shape shape, const char *file, int line) {
    if (tensor && gr_same_shape(&tensor->view.shape, &shape))
        return;
    print_error("%s: the shape is %s, expected %s\n", description,
                tensor ? gr_describe_shape(tensor->view.shape).text : gr_error_message(context),
                gr_describe_shape(shape).text);
    _fail(file, line);
}

void check_ok(gr_context *owner, const char *file, int line) {
    if (gr_synchronize(owner) == GR_OK)
        return;
    print_error("%s: %s\n", description, gr_error_message(owner));
    _fail(file, line);
}

void check_refused(const char *part, const char *file, int line) {
    if (gr_synchronize(context) == GR_OK) {
        print_error("%s: nothing failed, expected \"%s\"\n", description, part);
        _fail(file, line);
    }
    gr_assert_contains(gr_error_message(context), part, file, line);
    gr_clear_error(context);
}
