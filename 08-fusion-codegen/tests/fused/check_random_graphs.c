// Seeded programs of views, broadcasts, reductions, products and writes in place, on the device and
// on `ref`. Every value is a small whole number, so the two must agree exactly. With fractions
// and all maps, the same programs must have the same bits compiled as interpreted.
#include "fused.h"

#include "base/random.h"
#include "tensor/compute.h"

enum { HELD = 8, MOVES = 40, LARGEST = 50 };

typedef struct game {
    gr_context *context;
    gr_random random;
    bool rounds;
    gr_tensor *held[HELD]; // all f32 and of rank 3
} game;

int graph_count;

static int64_t below(game *g, int64_t limit) {
    return (int64_t)gr_random_below(&g->random, (uint64_t)limit);
}

static gr_tensor *bounded(gr_tensor *x) {
    gr_map_into(x, GR_MAP_MIN, x, gr_constant(x, LARGEST));
    return gr_map_into(x, GR_MAP_MAX, x, gr_constant(x, -LARGEST));
}

// Some part of `x`, stretched if need be, with that size on that axis. It may well overlap others.
static gr_tensor *resized(game *g, gr_tensor *x, int axis, int64_t size) {
    gr_shape shape = gr_shape_of(x);
    int64_t own = shape.sizes[axis];
    shape.sizes[axis] = size;
    if (own < size)
        return gr_broadcast(gr_view_slice(x, axis, below(g, own), 1, 1), shape);
    return gr_view_slice(x, axis, below(g, own - size + 1), size, 1);
}

static gr_tensor *operand_like(game *g, gr_shape shape) {
    gr_tensor *x = g->held[below(g, HELD)];
    for (int axis = 0; axis < 3; axis++)
        x = resized(g, x, axis, shape.sizes[axis]);
    return x;
}

static gr_tensor *view(game *g, gr_tensor *x) {
    int axis = (int)below(g, 3);
    const int64_t *sizes = x->view.shape.sizes;
    switch (below(g, 4)) {
    case 0:
        return gr_transpose(x, axis, (axis + 1) % 3);
    case 1:
        return gr_slice(x, axis, 0, sizes[axis], 2);
    case 2:
        return gr_slice(x, axis, sizes[axis] > 1, sizes[axis], 1);
    default:
        return gr_reshape(x, axis ? GR_SHAPE(1, sizes[0] * sizes[1], sizes[2])
                                  : GR_SHAPE(sizes[0], sizes[2], sizes[1]));
    }
}

static gr_tensor *map(game *g, gr_tensor *x, bool in_place) {
    static const gr_map_op ops[] = {GR_MAP_COPY, GR_MAP_NEGATE,  GR_MAP_ADD,
                                    GR_MAP_SUB,  GR_MAP_MUL,     GR_MAP_MAX,
                                    GR_MAP_LESS, GR_MAP_MUL_ADD, GR_MAP_SELECT};
    gr_map_op op = ops[below(g, GR_COUNT(ops))];
    if (g->rounds && below(g, 2)) {
        gr_map_op function = (gr_map_op)(GR_MAP_DIV + below(g, GR_MAP_COS - GR_MAP_DIV + 1));
        gr_tensor *positive = gr_map_operands_into(gr_empty_like(x), GR_MAP_MUL_ADD,
                                                   (gr_tensor *[]){x, x, gr_constant(x, 0.1)});
        gr_tensor *from[] = {function == GR_MAP_SQRT || function == GR_MAP_LOG ? positive : x,
                             function == GR_MAP_DIV ? positive : NULL, NULL};
        x = gr_map_operands_into(gr_empty_like(x), function, from);
    }
    gr_tensor *in[GR_MAX_INPUTS] = {0};
    int count = op <= GR_MAP_NEGATE    ? 1
                : op >= GR_MAP_MUL_ADD ? 3
                                       : 2,
        own = (int)below(g, count + 1);
    for (int i = 0; i < count; i++)
        in[i] = i == own            ? x
                : i && !below(g, 4) ? gr_constant(x, (double)below(g, 5) - 2)
                                    : operand_like(g, gr_shape_of(x));
    gr_tensor *y = gr_map_operands_into(in_place ? x : gr_empty_like(x), op, in);
    return op == GR_MAP_MAX || op == GR_MAP_LESS || count == 1 ? y : bounded(y);
}

static gr_tensor *reduce(game *g, gr_tensor *x) {
    static const unsigned axes[] = {4, 4, 4, 6, 7, 1, 3, 2};
    gr_reduce_op op = below(g, 3) ? GR_REDUCE_SUM : GR_REDUCE_MAX;
    gr_tensor *y = gr_reduce(op, x, axes[below(g, GR_COUNT(axes))]);
    return bounded(below(g, 2) ? y : gr_sub(x, y));
}

static gr_tensor *product(game *g, gr_tensor *x) {
    const int64_t *sizes = x->view.shape.sizes;
    int64_t columns = sizes[2] < 40 ? sizes[2] : 3;
    gr_tensor *y = operand_like(g, GR_SHAPE(sizes[0], sizes[2], columns));
    if (below(g, 2))
        return bounded(gr_matmul(x, y));
    gr_tensor *sum = gr_copy(operand_like(g, GR_SHAPE(sizes[0], sizes[1], columns)));
    return bounded(gr_product_into(sum, x, y, 1, GR_PRECISION_F32));
}

// The factor makes the short types round, and u8 wrap.
static gr_tensor *there_and_back(game *g, gr_tensor *x) {
    static const gr_dtype types[] = {GR_F16, GR_BF16, GR_I32, GR_I64, GR_U8};
    gr_tensor *large = gr_scale(x, 127);
    return bounded(
        gr_sub(gr_cast(gr_cast(large, types[below(g, GR_COUNT(types))]), GR_F32), large));
}

static void move(game *g) {
    gr_scope scope = gr_scope_begin(g->context);
    gr_tensor *x = g->held[below(g, HELD)], *y = NULL;
    int64_t kind = below(g, 20);
    if (kind < 4)
        y = view(g, x);
    else if (kind < 9)
        y = map(g, x, false);
    else if (kind < 13)
        map(g, below(g, 2) ? x : view(g, x), true);
    else if (kind < 16)
        y = reduce(g, x);
    else if (kind < 18)
        y = kind == 16 ? product(g, x) : there_and_back(g, x);
    else
        gr_map_into(x, GR_MAP_COPY,
                    kind == 18 ? gr_constant(x, 1) : operand_like(g, gr_shape_of(x)));
    if (y) {
        gr_tensor **place = &g->held[below(g, HELD)];
        gr_keep(y);
        gr_release(*place);
        *place = y;
    }
    gr_scope_end(scope);
}

static game play(gr_context *owner, uint64_t seed, bool rounds) {
    static const int64_t sizes[] = {1, 2, 3, 5, 8, 33};
    game g = {owner, {seed}, rounds, {0}};
    gr_shape shape = {.rank = 3};
    for (int axis = 0; axis < 3; axis++)
        shape.sizes[axis] = sizes[below(&g, axis ? 6 : 4)];
    if (seed % 5 == 0) // enough for several threads, or blocks
        shape = GR_SHAPE(2, scaled(150, 5), 140);
    gr_scope scope = gr_scope_begin(owner);
    for (int i = 0; i < HELD; i++)
        g.held[i] =
            gr_keep((rounds ? fractions : small_numbers)(owner, shape, gr_random_next(&g.random)));
    gr_scope_end(scope);
    for (int i = 0; i < MOVES; i++)
        move(&g);
    return g;
}

TEST_ON_DEVICE(random_graphs_equal_ref) {
    for (int seed = 0; seed < graph_count; seed++) {
        game ours = play(context, (uint64_t)seed, false),
             theirs = play(reference, (uint64_t)seed, false);
        for (int i = 0; i < HELD; i++) {
            describe_case("seed %d, tensor %d", seed, i);
            assert_same(ours.held[i], theirs.held[i], 0);
            gr_release(ours.held[i]);
            gr_release(theirs.held[i]);
        }
    }
}

TEST_ON_DEVICE(random_graphs_have_the_same_bits_interpreted) {
    for (int seed = 0; seed < (graph_count + 4) / 5; seed++) {
        set_interpreting(true);
        game interpreted = play(context, (uint64_t)seed, true);
        set_interpreting(false);
        game compiled = play(context, (uint64_t)seed, true);
        for (int i = 0; i < HELD; i++) {
            describe_case("seed %d, tensor %d", seed, i);
            assert_same_bits(interpreted.held[i], compiled.held[i]);
            gr_release(interpreted.held[i]);
            gr_release(compiled.held[i]);
        }
    }
}
