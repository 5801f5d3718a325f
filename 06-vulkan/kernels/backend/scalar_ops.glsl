// The table of backend/map_ops.h, expanded for GLSL. It needs common.glsl.
#include "backend/functions.glsl"
#include "backend/map_ops.h"

// A gr_map_op that is fixed when the pipeline is made, so that the driver keeps one row of the
// table. The long rows, GR_MAP_OPS_REAL, are chosen only in this way.
layout(constant_id = 1) const uint OP = 0;

#define sqrt gr_sqrt
#define exp gr_exp
#define log gr_log
#define tanh gr_tanh
#define erf gr_erf
#define cos gr_cos

// GLSL has no enum, so the rows are counted.
#define NUMBER(name, inputs, expression) uint MAP_##name = rows++;
#define APPLY(name, inputs, expression) \
    if (op == MAP_##name)               \
        y = expression;

float apply(uint op, float a, float b, float c, int64_t i) {
    uint rows = 0;
    GR_MAP_OPS(NUMBER)
    if (OP == MAP_DIV) // no macro can stand in for an operator
        return gr_divide(a, b);
    precise float y = 0;
    GR_MAP_OPS_SHARED(APPLY)
    op = OP;
    GR_MAP_OPS_REAL(APPLY)
    return y;
}

int64_t apply(uint op, int64_t a, int64_t b, int64_t c, int64_t i) {
    uint rows = 0;
    GR_MAP_OPS(NUMBER)
    int64_t y = 0;
    GR_MAP_OPS_SHARED(APPLY)
    GR_MAP_OPS_INTEGER(APPLY)
    return y;
}
