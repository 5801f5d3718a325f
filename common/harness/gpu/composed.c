// The lowest rung of the attention ladder, on any API: the engine's own products, maps and
// reductions, one after another, with every score in global memory between them.
#include "harness/gpu/ladder.h"

#include <math.h>

typedef struct composer {
    gr_gpu_device *device;
    const gr_gpu_kernels *kernels;
    gr_error *error;
} composer;

// Stretches the inputs' axes of size 1 to the output's shape.
static bool map(const composer *c, gr_map_op op, gr_view out, int inputs, const gr_view *in) {
    gr_instruction work = {.kind = GR_MAP, .map = op, .out = out, .inputs = inputs};
    for (int i = 0; i < inputs; i++) {
        work.in[i] = in[i];
        for (int axis = 0; axis < out.shape.rank; axis++)
            if (in[i].shape.sizes[axis] == 1)
                work.in[i].strides[axis] = 0;
        work.in[i].shape = out.shape;
    }
    return gr_gpu_run(c->device, c->kernels, &work, c->error);
}

static bool reduce(const composer *c, gr_reduce_op op, gr_view out, gr_view in) {
    gr_instruction work = {.kind = GR_REDUCE, .reduce = op, .out = out, .in = {in}, .inputs = 1};
    return gr_gpu_run(c->device, c->kernels, &work, c->error);
}

static bool multiply(const composer *c, gr_view out, double alpha, gr_view a, gr_view b) {
    gr_instruction work = {
        .kind = GR_MATMUL, .matmul.alpha = alpha, .out = out, .in = {a, b}, .inputs = 2};
    return gr_gpu_multiply(c->device, c->kernels, gr_gpu_product_of(&work), GR_GPU_BEST_PATH,
                           c->error);
}

static gr_view transposed(gr_view view) {
    gr_view turned = view;
    for (int axis = 2; axis < 4; axis++) {
        turned.shape.sizes[axis] = view.shape.sizes[5 - axis];
        turned.strides[axis] = view.strides[5 - axis];
    }
    return turned;
}

bool gr_gpu_compose_attention(gr_gpu_device *device, const gr_gpu_kernels *kernels,
                              const gr_attention_work *w, gr_error *error) {
    const composer *c = &(composer){device, kernels, error};
    int64_t length = w->query_count;
    gr_view positions = gr_gpu_scratch_view(device, GR_F32, GR_SHAPE(1, 1, 1, length), error);
    gr_view visible = gr_gpu_scratch_view(device, GR_F32, GR_SHAPE(1, 1, length, length), error);
    gr_view scores =
        gr_gpu_scratch_view(device, GR_F32, GR_SHAPE(w->batch, w->heads, length, length), error);
    gr_view rows =
        gr_gpu_scratch_view(device, GR_F32, GR_SHAPE(w->batch, w->heads, length, 1), error);
    gr_view hidden = {.dtype = GR_F32, .constant = -INFINITY};

    bool done =
        positions.buffer && visible.buffer && scores.buffer && rows.buffer &&
        map(c, GR_MAP_INDEX, positions, 0, NULL) &&
        map(c, GR_MAP_LESS_EQUAL, visible, 2, (gr_view[]){positions, transposed(positions)}) &&
        multiply(c, scores, w->scale, *w->queries, transposed(*w->keys)) &&
        map(c, GR_MAP_SELECT, scores, 3, (gr_view[]){visible, scores, hidden}) &&
        reduce(c, GR_REDUCE_MAX, rows, scores) &&
        map(c, GR_MAP_SUB, scores, 2, (gr_view[]){scores, rows}) &&
        map(c, GR_MAP_EXP, scores, 1, &scores) && reduce(c, GR_REDUCE_SUM, rows, scores) &&
        map(c, GR_MAP_DIV, scores, 2, (gr_view[]){scores, rows}) &&
        multiply(c, *w->out, 1, scores, *w->values);
    gr_buffer *taken[] = {positions.buffer, visible.buffer, scores.buffer, rows.buffer};
    for (int i = 0; i < 4; i++)
        gr_gpu_release(device, (gr_gpu_buffer *)taken[i]);
    return done;
}
