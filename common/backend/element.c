// Loading, storing and converting single elements.
#include "backend/element.h"

#include <math.h>

static const struct {
    const char *name;
    size_t size;
    bool real;
} types[GR_DTYPE_COUNT] = {
    [GR_F32] = {"f32", 4, true},   [GR_F64] = {"f64", 8, true},  [GR_F16] = {"f16", 2, true},
    [GR_BF16] = {"bf16", 2, true}, [GR_I32] = {"i32", 4, false}, [GR_I64] = {"i64", 8, false},
    [GR_U8] = {"u8", 1, false},
};

size_t gr_element_size(gr_dtype dtype) {
    return types[dtype].size;
}

const char *gr_element_name(gr_dtype dtype) {
    return types[dtype].name;
}

bool gr_is_real(gr_dtype dtype) {
    return types[dtype].real;
}

double gr_load_real(const void *array, gr_dtype dtype, int64_t index) {
    switch (dtype) {
    case GR_F64:
        return ((const double *)array)[index];
    case GR_F16:
        return gr_f16_to_f32(((const uint16_t *)array)[index]);
    case GR_BF16:
        return gr_bf16_to_f32(((const uint16_t *)array)[index]);
    default:
        return ((const float *)array)[index];
    }
}

int64_t gr_load_integer(const void *array, gr_dtype dtype, int64_t index) {
    switch (dtype) {
    case GR_I32:
        return ((const int32_t *)array)[index];
    case GR_U8:
        return ((const uint8_t *)array)[index];
    default:
        return ((const int64_t *)array)[index];
    }
}

static void store_low_bits(void *array, gr_dtype dtype, int64_t index, int64_t value) {
    if (dtype == GR_I32)
        ((int32_t *)array)[index] = (int32_t)value;
    else if (dtype == GR_U8)
        ((uint8_t *)array)[index] = (uint8_t)value;
    else
        ((int64_t *)array)[index] = value;
}

void gr_store_real(void *array, gr_dtype dtype, int64_t index, double value) {
    switch (dtype) {
    case GR_F32:
        ((float *)array)[index] = (float)value;
        break;
    case GR_F64:
        ((double *)array)[index] = value;
        break;
    case GR_F16:
        ((uint16_t *)array)[index] = gr_f32_to_f16((float)value);
        break;
    case GR_BF16:
        ((uint16_t *)array)[index] = gr_f32_to_bf16((float)value);
        break;
    default:
        store_low_bits(array, dtype, index, gr_real_to_integer(value));
    }
}

void gr_store_integer(void *array, gr_dtype dtype, int64_t index, int64_t value) {
    if (gr_is_real(dtype))
        gr_store_real(array, dtype, index, dtype == GR_F64 ? (double)value : (float)value);
    else
        store_low_bits(array, dtype, index, value);
}

int64_t gr_real_to_integer(double value) {
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}
