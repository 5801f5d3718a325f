// Rotary position embedding: each pair of elements is a point in a plane, and is turned.
#include "autograd/tape.h"
#include "ops/formula.h"

#include <gradus/ops.h>

#include <math.h>

// A GPU's cosine is accurate only near 0, so whole turns are taken off first. 2π is cut into three
// parts, the first two so short that their products with up to 65,536 turns are exact in f32.
static gr_tensor *within_a_turn(gr_tensor *angles) {
    static const double parts[] = {0x1.92p2, 0x1.fap-10, 2 * M_PI - 0x1.92p2 - 0x1.fap-10};
    gr_tensor *turns = gr_convert(gr_affine_map(angles, 0.5 * M_1_PI, 0.5), GR_I32);
    turns = gr_convert(turns, gr_dtype_of(angles));
    for (int i = 0; i < 3; i++)
        angles = mul_add(turns, gr_constant(turns, -parts[i]), angles);
    return angles;
}

gr_tensor *gr_rope_rotations(gr_tensor *positions, gr_tensor *frequencies) {
    gr_call call = GR_CALL(positions, frequencies);
    if (!gr_enter(&call))
        return NULL;
    gr_shape shape = positions->view.shape;
    if (gr_is_real(positions->view.dtype) || shape.rank > GR_MAX_RANK - 3)
        gr_refuse(call.context, "the positions must be integers, on at most %d axes",
                  GR_MAX_RANK - 3);
    else if (!gr_is_real(frequencies->view.dtype) || frequencies->view.shape.rank != 1)
        gr_refuse(call.context, "the frequencies must be a vector of reals");
    if (!gr_ok(call.context))
        return gr_leave(&call, NULL);
    for (int i = 0; i < 3; i++)
        shape.sizes[shape.rank++] = 1;
    frequencies = gr_widen(frequencies);
    gr_dtype dtype = gr_dtype_of(frequencies);
    gr_tensor *angles = mul(gr_convert(gr_view_reshape(positions, shape), dtype), frequencies);

    // A sine is a cosine a quarter turn later: entry (j, k) is cos(angle + (j − k) · π/2).
    gr_tensor *two = gr_arange(call.context, dtype, 2);
    gr_tensor *quarters =
        sub(gr_view_reshape(two, GR_SHAPE(2, 1, 1)), gr_view_reshape(two, GR_SHAPE(2, 1)));
    angles = mul_add(quarters, gr_constant(quarters, M_PI_2), within_a_turn(angles));
    return gr_leave(&call, gr_map(GR_MAP_COS, angles));
}

// Half 0 or 1 of [..., 2, pairs], as [..., 1, pairs].
static gr_tensor *half_of(gr_tensor *halves, int number) {
    return gr_view_slice(halves, gr_shape_of(halves).rank - 2, number, 1, 1);
}

// Row 0 or 1 of each matrix in [..., 2, 2, pairs], as [..., 2, pairs].
static gr_tensor *row_of(gr_tensor *matrices, int number) {
    gr_shape shape = gr_shape_of(matrices);
    if (!matrices)
        return NULL;
    shape.sizes[shape.rank - 2] = shape.sizes[shape.rank - 1];
    shape.rank--;
    return gr_view_reshape(gr_view_slice(matrices, shape.rank - 2, number, 1, 1), shape);
}

// Multiplies each pair, as a row vector, by its matrix.
static gr_tensor *turn(gr_tensor *halves, gr_tensor *matrices) {
    gr_tensor *y = mul(half_of(halves, 0), row_of(matrices, 0));
    return gr_map_into(y, GR_MAP_MUL_ADD, half_of(halves, 1), row_of(matrices, 1), y);
}

// As in any product the gradient passes through the transposed matrix, which turns the other way.
static void rope_backward(const gr_node *node, gr_tensor *grad) {
    gr_tensor *matrices = gr_saved(node, 0);
    gr_shape order = gr_shape_of(matrices);
    for (int axis = 0, rows = order.rank - 3; axis < order.rank; axis++)
        order.sizes[axis] = axis + (axis == rows) - (axis == rows + 1);
    gr_accumulate(node->inputs[0], turn(gr_widen(grad), gr_view_permute(matrices, order)));
}

static bool check_rope(const gr_tensor *x, const gr_tensor *rotations) {
    const gr_shape *shape = &x->view.shape, *given = &rotations->view.shape;
    if (shape->rank < 2 || shape->sizes[shape->rank - 2] != 2)
        return gr_fail(&x->context->error, GR_INVALID, "the input must be [..., 2, pairs]");
    int leading = given->rank - 3, skipped = shape->rank - 2 - leading;
    bool fits = leading >= 0 && skipped >= 0 && given->sizes[leading] == 2 &&
                given->sizes[leading + 1] == 2 &&
                given->sizes[leading + 2] == shape->sizes[shape->rank - 1];
    for (int axis = 0; fits && axis < leading; axis++)
        fits = given->sizes[axis] == 1 || given->sizes[axis] == shape->sizes[skipped + axis];
    if (!fits)
        gr_refuse(x->context, "the rotations must be [..., 2, 2, pairs], with leading axes that "
                              "broadcast to the input's");
    return fits && gr_check_real(rotations);
}

gr_tensor *gr_rope(gr_tensor *x, gr_tensor *rotations) {
    gr_call call = GR_CALL(x, rotations);
    if (!gr_enter_real(&call))
        return NULL;
    if (!check_rope(x, rotations))
        return gr_leave(&call, NULL);
    if (rotations->node && call.context->recording)
        return gr_leave(&call,
                        gr_refuse(call.context, "the rotations get no gradient; detach them"));
    gr_tensor *wide = gr_widen(x), *matrices = gr_convert(rotations, gr_dtype_of(wide));
    return gr_record_stored(&call, turn(wide, matrices), gr_stored_type(x),
                            (gr_derivative){rope_backward, .saved = {matrices}});
}
