// Element types, precisions and shapes.
#pragma once

#include <stdint.h>

typedef enum gr_dtype {
    GR_F32 = 0,
    GR_F64 = 1, // on `ref` and `cpu` only
    GR_F16 = 2,
    GR_BF16 = 3,
    GR_I32 = 4,
    GR_I64 = 5,
    GR_U8 = 6,
} gr_dtype;

// What a matmul rounds its f32 inputs to. The sums stay in f32.
typedef enum gr_precision {
    GR_PRECISION_F32 = 0,
    GR_PRECISION_TF32 = 1,
    GR_PRECISION_BF16 = 2,
    GR_PRECISION_F16 = 3,
} gr_precision;

enum { GR_MAX_RANK = 8 };

typedef struct gr_shape {
    int rank;
    int64_t sizes[GR_MAX_RANK];
} gr_shape;

// GR_SHAPE(2, 3) is two rows of three. GR_SCALAR has no axes and one element.
// In C++, write gr_shape{2, {2, 3}}.
#define GR_SHAPE(...) \
    ((gr_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define GR_SCALAR ((gr_shape){0, {0}})
