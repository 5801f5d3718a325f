// Guards, poison and tolerances.
#include "harness/check.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

// A signalling NaN as a float, and twice over a NaN as a double. Arithmetic makes a signalling NaN
// quiet, so even adding zero to a guard leaves a mark.
static const uint32_t FLOAT_POISON = 0xFFA5C3E1;
static const uint32_t DOUBLE_POISON = 0xFFF5C3E1;

double gr_sum_tolerance(int64_t length) {
    return (4 + 2 * sqrt((double)length)) * GR_F32_ROUNDING;
}

bool gr_check_value(double got, double expected, double tolerance, double *max_error,
                    gr_error *error) {
    double distance = fabs(got - expected);
    if (distance <= tolerance) {
        *max_error = fmax(*max_error, distance / fmax(1, fabs(expected)));
        return true;
    }
    if (isnan(got))
        return gr_fail(error, GR_INVALID, "NaN or never written, expected %.9g", expected);
    return gr_fail(error, GR_INVALID, "got %.9g, expected %.9g within %.2g", got, expected,
                   tolerance);
}

static void fill(unsigned char *bytes, size_t count, uint32_t poison) {
    for (size_t at = 0; at < count; at += sizeof poison)
        memcpy(bytes + at, &poison, sizeof poison);
}

static bool holds(const unsigned char *bytes, size_t count, uint32_t poison) {
    for (size_t at = 0; at < count; at += sizeof poison)
        if (memcmp(bytes + at, &poison, sizeof poison) != 0)
            return false;
    return true;
}

void *gr_fenced_alloc(gr_fenced *array, int64_t count, size_t size, bool skewed, gr_error *error) {
    size_t elements = (size_t)count + 1 + 2 * (size_t)GR_GUARD_BYTES / size;
    *array = (gr_fenced){.bytes = (size_t)count * size, .block = gr_alloc_aligned(elements, size)};
    if (!array->block) {
        gr_fail(error, GR_NO_MEMORY, "the checker is out of memory");
        return NULL;
    }
    array->poison = size == sizeof(double) ? DOUBLE_POISON : FLOAT_POISON;
    fill(array->block, elements * size, array->poison);
    array->data = array->block + GR_GUARD_BYTES + (skewed ? size : 0);
    return array->data;
}

void gr_fenced_poison(gr_fenced *array) {
    fill(array->data, array->bytes, array->poison);
}

bool gr_fenced_check(const gr_fenced *array, const char *name, gr_error *error) {
    const unsigned char *data = array->data;
    if (!holds(data - GR_GUARD_BYTES, GR_GUARD_BYTES, array->poison))
        return gr_fail(error, GR_INVALID, "wrote before the start of %s", name);
    if (!holds(data + array->bytes, GR_GUARD_BYTES, array->poison))
        return gr_fail(error, GR_INVALID, "wrote past the end of %s", name);
    return true;
}

void gr_fenced_free(gr_fenced *array) {
    gr_free(array->block);
    *array = (gr_fenced){0};
}

void *gr_check_alloc(int64_t count, size_t size, gr_error *error) {
    void *block = gr_alloc((size_t)count, size);
    if (!block)
        gr_fail(error, GR_NO_MEMORY, "the checker is out of memory");
    return block;
}
