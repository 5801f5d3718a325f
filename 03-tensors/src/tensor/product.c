// Issuing matrix products.
#include "tensor/compute.h"

#include <inttypes.h>

bool gr_product_shape(const gr_tensor *a, const gr_tensor *b, gr_shape *shape) {
    if (!gr_check_same_type(a, b))
        return false;
    gr_shape left = a->view.shape, right = b->view.shape;
    left.rank -= 2; // now they are the batch's shapes, with the matrices' sizes just behind them
    right.rank -= 2;
    const int64_t *a_sizes = left.sizes + left.rank, *b_sizes = right.sizes + right.rank;
    if (a_sizes[1] != b_sizes[0])
        return gr_fail(&a->context->error, GR_INVALID,
                       "the inner sizes %" PRId64 " and %" PRId64 " differ", a_sizes[1],
                       b_sizes[0]);
    *shape = left;
    if (!gr_join_shapes(a->context, shape, &right))
        return false;
    shape->sizes[shape->rank++] = a_sizes[0];
    shape->sizes[shape->rank++] = b_sizes[1];
    return true;
}

// The view of `x` with the output's batch axes in front of its own two.
static bool stretch_batch(const gr_tensor *x, gr_shape shape, gr_view *view) {
    *view = gr_stored_view(x);
    for (int back = 1; back <= 2; back++)
        shape.sizes[shape.rank - back] = view->shape.sizes[view->shape.rank - back];
    return gr_stretch_view(x->context, view, &shape);
}

// Whether a back end can take `b` in its format: as the transpose of a matrix of blocks.
static bool stays_formatted(const gr_tensor *out, gr_tensor *b) {
    gr_tensor *rows = gr_is_formatted(b) ? gr_view_transpose(b) : NULL;
    if (!rows || out->view.shape.rank != 2)
        return false;
    gr_view view = gr_stored_view(rows);
    return gr_is_matrix_of_blocks(&view);
}

static gr_tensor *formatted_product(gr_tensor *out, gr_tensor *a, gr_tensor *b, double beta) {
    a = gr_stored_as(a, GR_F32);
    if (!a)
        return NULL;
    return gr_run(out, &(gr_instruction){.kind = GR_MATMUL,
                                         .out = gr_stored_view(out),
                                         .in = {gr_stored_view(a), gr_stored_view(b)},
                                         .inputs = 2,
                                         .matmul = {1, beta, GR_PRECISION_F32}});
}

// Any other formatted `b` has to be decoded, as the weight is in a backward pass. A band of its
// rows at a time bounds the memory for that, where all of a token table could take a gigabyte.
enum { DECODED_ELEMENTS = 1 << 22 };

static gr_tensor *product_in_bands(gr_tensor *out, gr_tensor *a, gr_tensor *b, double beta,
                                   gr_precision precision) {
    int64_t depth = b->view.shape.sizes[0];
    int64_t band = gr_divide_up(DECODED_ELEMENTS, b->view.shape.sizes[1]);
    for (int64_t first = 0; out && first < depth; first += band) {
        int64_t count = depth - first < band ? depth - first : band;
        gr_scope scope = gr_scope_begin(out->context);
        out = gr_product_into(out, gr_view_slice(a, a->view.shape.rank - 1, first, count, 1),
                              gr_decoded(gr_view_slice(b, 0, first, count, 1)),
                              first == 0 ? beta : 1, precision);
        gr_scope_end(scope);
    }
    return out;
}

gr_tensor *gr_product_into(gr_tensor *out, gr_tensor *a, gr_tensor *b, double beta,
                           gr_precision precision) {
    if (!out || !a || !b)
        return NULL;
    if (gr_count(a) == 0 || gr_count(b) == 0) // each sum has no terms
        return beta == 0 ? gr_fill(out, 0)
                         : gr_map_into(out, GR_MAP_MUL, out, gr_constant(out, beta));
    if (stays_formatted(out, b))
        return formatted_product(out, a, b, beta);
    if (gr_is_formatted(b) && b->view.shape.rank == 2 && gr_stored_type(out) == GR_F32)
        return product_in_bands(out, a, b, beta, precision);

    gr_dtype stored = gr_type_at_precision(a, precision);
    a = gr_stored_as(a, stored);
    b = gr_stored_as(b, stored);
    if (!a || !b)
        return NULL;
    gr_instruction product = {
        .kind = GR_MATMUL, .out = gr_stored_view(out), .inputs = 2, .matmul = {1, beta, precision}};
    if (!stretch_batch(a, out->view.shape, &product.in[0]) ||
        !stretch_batch(b, out->view.shape, &product.in[1]))
        return NULL;
    return gr_run(out, &product);
}

gr_tensor *gr_product(gr_tensor *a, gr_tensor *b, gr_precision precision) {
    gr_shape shape = {0};
    if (!gr_product_shape(a, b, &shape))
        return NULL;
    return gr_product_into(gr_empty(a->context, a->view.dtype, shape), a, b, 0, precision);
}
