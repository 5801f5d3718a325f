// Tensors from nothing: filled, counted or drawn at random.
#include "tensor/call.h"
#include "tensor/compute.h"

#include <math.h>

gr_tensor *gr_full(gr_context *context, gr_dtype dtype, gr_shape shape, double value) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    return gr_leave(&call, gr_fill(gr_empty(context, dtype, shape), value));
}

gr_tensor *gr_zeros(gr_context *context, gr_dtype dtype, gr_shape shape) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    return gr_leave(&call, gr_full(context, dtype, shape, 0));
}

gr_tensor *gr_arange(gr_context *context, gr_dtype dtype, int64_t count) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    gr_tensor *out = gr_empty(context, dtype, GR_SHAPE(count));
    return gr_leave(&call, gr_map_into(out, GR_MAP_INDEX, NULL));
}

void gr_seed(gr_context *context, uint64_t seed) {
    // Draws count the key upwards. Unscrambled, seed 1 would repeat seed 0 one draw later.
    uint64_t key = gr_scramble(seed);
    if (gr_ok(context))
        gr_write(context->random_key, &key, sizeof key);
}

// Whole multiples of 2⁻²⁴ in [0, 1), which f32 holds exactly.
static gr_tensor *draw_fractions(gr_context *context, gr_dtype dtype, gr_shape shape) {
    if (!gr_check_dtype(context, dtype))
        return NULL;
    if (!gr_is_real(dtype))
        return gr_refuse(context, "it draws real numbers, not %s", gr_element_name(dtype));
    gr_tensor *key = context->random_key;
    gr_tensor *bits = gr_empty(context, dtype == GR_F64 ? GR_F64 : GR_F32, shape);
    if (!gr_map_into(bits, GR_MAP_RANDOM, key))
        return NULL;
    gr_map_into(key, GR_MAP_ADD, key, gr_constant(key, 1));
    return gr_map_into(bits, GR_MAP_MUL, bits, gr_constant(bits, 0x1p-24));
}

gr_tensor *gr_uniform(gr_context *context, gr_dtype dtype, gr_shape shape, double low,
                      double high) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    if (!(low <= high))
        return gr_leave(&call, gr_refuse(context, "the range from %g to %g is empty", low, high));
    // Two maps, because devices differ in how often MUL_ADD rounds.
    gr_tensor *x = draw_fractions(context, dtype, shape);
    gr_map_into(x, GR_MAP_MUL, x, gr_constant(x, high - low));
    gr_map_into(x, GR_MAP_ADD, x, gr_constant(x, low));
    return gr_leave(&call, gr_convert(x, dtype));
}

// Box and Muller's way: a point at a random angle, and at a distance that makes its x normal.
gr_tensor *gr_normal(gr_context *context, gr_dtype dtype, gr_shape shape, double mean,
                     double deviation) {
    gr_call call = GR_CALL_ON(context);
    if (!gr_enter(&call))
        return NULL;
    if (!(deviation >= 0))
        return gr_leave(&call,
                        gr_refuse(context, "the deviation must be at least 0, not %g", deviation));
    gr_tensor *radius = draw_fractions(context, dtype, shape);
    gr_map_into(radius, GR_MAP_SUB, gr_constant(radius, 1), radius); // never 0, for the logarithm
    gr_map_into(radius, GR_MAP_LOG, radius);
    gr_map_into(radius, GR_MAP_MUL, radius, gr_constant(radius, -2));
    gr_map_into(radius, GR_MAP_SQRT, radius);

    gr_tensor *x = draw_fractions(context, dtype, shape);
    gr_map_into(x, GR_MAP_MUL, x, gr_constant(x, M_PI)); // half a turn has every cosine
    gr_map_into(x, GR_MAP_COS, x);
    gr_map_into(x, GR_MAP_MUL, x, radius);
    gr_map_into(x, GR_MAP_MUL_ADD, x, gr_constant(x, deviation), gr_constant(x, mean));
    return gr_leave(&call, gr_convert(x, dtype));
}
