// The reference back end. It visits one element at a time and computes in f64, so it is slow,
// short and the most accurate: every other back end is tested against it.
#include "ref/ref.h"

#include "backend/element.h"

#include <math.h>

static double real_at(const gr_view *view, int64_t offset) {
    if (!view->buffer)
        return view->dtype == GR_F64 ? view->constant : (float)view->constant;
    return gr_load_real(gr_host_memory(view->buffer), view->dtype, offset);
}

static int64_t integer_at(const gr_view *view, int64_t offset) {
    if (!view->buffer)
        return gr_real_to_integer(view->constant);
    return gr_load_integer(gr_host_memory(view->buffer), view->dtype, offset);
}

static void set_real(const gr_view *view, int64_t offset, double value) {
    gr_store_real(gr_host_memory(view->buffer), view->dtype, offset, value);
}

static void set_integer(const gr_view *view, int64_t offset, int64_t value) {
    gr_store_integer(gr_host_memory(view->buffer), view->dtype, offset, value);
}

#define RETURN_RESULT(name, inputs, expression) \
    case GR_MAP_##name:                         \
        return expression;

static double apply_real(gr_map_op op, double a, double b, double c) {
    switch (op) {
        GR_MAP_OPS_SHARED(RETURN_RESULT)
        GR_MAP_OPS_REAL(RETURN_RESULT)
    default:
        return NAN;
    }
}

static int64_t apply_integer(gr_map_op op, int64_t a, int64_t b, int64_t c, int64_t i) {
    switch (op) {
        GR_MAP_OPS_SHARED(RETURN_RESULT)
        GR_MAP_OPS_INTEGER(RETURN_RESULT)
    default:
        return 0;
    }
}

static void map(const gr_instruction *work) {
    const gr_view *out = &work->out, *in = work->in;
    bool real = work->inputs > 0 && gr_is_real(in[0].dtype);
    int64_t position[GR_MAX_RANK] = {0}, place = 0;
    do {
        int64_t target = gr_view_offset(out, position);
        if (real) {
            double x[GR_MAX_INPUTS] = {0};
            for (int n = 0; n < work->inputs; n++)
                x[n] = real_at(&in[n], gr_view_offset(&in[n], position));
            double y = apply_real(work->map, x[0], x[1], x[2]);
            set_real(out, target, in[0].dtype == GR_F64 ? y : (float)y);
        } else {
            int64_t x[GR_MAX_INPUTS] = {0};
            for (int n = 0; n < work->inputs; n++)
                x[n] = integer_at(&in[n], gr_view_offset(&in[n], position));
            set_integer(out, target, apply_integer(work->map, x[0], x[1], x[2], place));
        }
        place++;
    } while (gr_next_position(&out->shape, position));
}

// Reduces every element of `group` into one element of the output.
static void reduce_group(gr_reduce_op op, const gr_view *group, const gr_view *out,
                         int64_t target) {
    gr_map_op combine = op == GR_REDUCE_SUM ? GR_MAP_ADD : GR_MAP_MAX;
    int64_t position[GR_MAX_RANK] = {0};
    if (gr_is_real(group->dtype)) {
        double total = real_at(group, group->offset);
        while (gr_next_position(&group->shape, position))
            total = apply_real(combine, total, real_at(group, gr_view_offset(group, position)), 0);
        set_real(out, target, total);
    } else {
        int64_t total = integer_at(group, group->offset);
        while (gr_next_position(&group->shape, position)) {
            int64_t next = integer_at(group, gr_view_offset(group, position));
            total = apply_integer(combine, total, next, 0, 0);
        }
        set_integer(out, target, total);
    }
}

static void reduce(const gr_instruction *work) {
    const gr_view *out = &work->out;
    gr_view group = work->in[0];
    for (int axis = 0; axis < out->shape.rank; axis++)
        if (out->shape.sizes[axis] != 1)
            group.shape.sizes[axis] = 1;

    int64_t position[GR_MAX_RANK] = {0};
    do {
        group.offset = gr_view_offset(&work->in[0], position);
        reduce_group(work->reduce, &group, out, gr_view_offset(out, position));
    } while (gr_next_position(&out->shape, position));
}

// A row of A or a column of B.
typedef struct line {
    const void *memory;
    int64_t start, step;
} line;

static double factor_at(line from, int64_t k, gr_dtype dtype, gr_precision precision) {
    int64_t offset = from.start + k * from.step;
    if (dtype != GR_F32)
        return gr_load_real(from.memory, dtype, offset);
    float value = ((const float *)from.memory)[offset];
    return precision == GR_PRECISION_F32 ? value : gr_round_to_precision(value, precision);
}

static double dot(line row, line column, int64_t depth, gr_dtype dtype, gr_precision precision) {
    double sum = 0;
    for (int64_t k = 0; k < depth; k++)
        sum += factor_at(row, k, dtype, precision) * factor_at(column, k, dtype, precision);
    return sum;
}

enum { LARGEST_BLOCK = 256 };

static double dot_with_blocks(line row, line column, int64_t depth, gr_weight_format format) {
    double sum = 0;
    for (int64_t first = 0; first < depth; first += LARGEST_BLOCK) {
        float weights[LARGEST_BLOCK];
        int64_t count = depth - first < LARGEST_BLOCK ? depth - first : LARGEST_BLOCK;
        gr_decode_weights(format, column.memory, column.start + first, count, weights);
        for (int64_t k = 0; k < count; k++)
            sum += factor_at(row, first + k, GR_F32, GR_PRECISION_F32) * weights[k];
    }
    return sum;
}

static void matmul(const gr_instruction *work) {
    gr_view a = work->in[0], b = work->in[1];
    const gr_view *out = &work->out;
    int rows = out->shape.rank - 2, columns = rows + 1;
    int64_t depth = a.shape.sizes[columns], a_step = a.strides[columns], b_step = b.strides[rows];
    // With these two strides gone, the output's position finds A's row and B's column.
    a.strides[columns] = b.strides[rows] = 0;

    int64_t position[GR_MAX_RANK] = {0};
    do {
        line row = {gr_host_memory(a.buffer), gr_view_offset(&a, position), a_step};
        line column = {gr_host_memory(b.buffer), gr_view_offset(&b, position), b_step};
        double sum = b.format == GR_WEIGHTS_PLAIN
                         ? dot(row, column, depth, a.dtype, work->matmul.precision)
                         : dot_with_blocks(row, column, depth, b.format);
        int64_t target = gr_view_offset(out, position);
        double kept = work->matmul.beta == 0 ? 0 : work->matmul.beta * real_at(out, target);
        set_real(out, target, work->matmul.alpha * sum + kept);
    } while (gr_next_position(&out->shape, position));
}

// Where in `table` the index at `position` points, or -1 if it points outside.
static int64_t look_up(const gr_instruction *work, const gr_view *table, const int64_t *position) {
    int axis = work->indexed.axis;
    int64_t index = integer_at(&work->in[1], gr_view_offset(&work->in[1], position));
    if (index < 0 || index >= table->shape.sizes[axis]) {
        gr_host_report_index(work, index, table->shape.sizes[axis]);
        return -1;
    }
    return gr_view_offset(table, position) + (index - position[axis]) * table->strides[axis];
}

// All of a row has one index, so a block of the table is decoded once.
static void gather_blocks(const gr_instruction *work) {
    const gr_view *out = &work->out, *table = &work->in[0];
    int block = gr_layout_of_weights(table->format).block_elements;
    float values[LARGEST_BLOCK] = {0};
    int64_t position[GR_MAX_RANK] = {0};
    do {
        int64_t source = look_up(work, table, position), place = position[1] % block;
        if (source >= 0 && place == 0)
            gr_decode_weights(table->format, gr_host_memory(table->buffer), source, block, values);
        set_real(out, gr_view_offset(out, position), source < 0 ? 0 : values[place]);
    } while (gr_next_position(&out->shape, position));
}

static void gather(const gr_instruction *work) {
    if (work->in[0].format != GR_WEIGHTS_PLAIN) {
        gather_blocks(work);
        return;
    }
    const gr_view *out = &work->out, *table = &work->in[0];
    int64_t position[GR_MAX_RANK] = {0};
    do {
        int64_t source = look_up(work, table, position), target = gr_view_offset(out, position);
        if (gr_is_real(out->dtype))
            set_real(out, target, source < 0 ? 0 : real_at(table, source));
        else
            set_integer(out, target, source < 0 ? 0 : integer_at(table, source));
    } while (gr_next_position(&out->shape, position));
}

static void scatter_add(const gr_instruction *work) {
    const gr_view *out = &work->out, *terms = &work->in[0];
    int64_t position[GR_MAX_RANK] = {0};
    do {
        int64_t target = look_up(work, out, position);
        double term = real_at(terms, gr_view_offset(terms, position));
        if (target >= 0)
            set_real(out, target, real_at(out, target) + term);
    } while (gr_next_position(&terms->shape, position));
}

bool gr_ref_run(gr_backend *self, const gr_instruction *instruction, gr_error *error) {
    static void (*const kinds[])(const gr_instruction *) = {
        [GR_MAP] = map,       [GR_REDUCE] = reduce,           [GR_MATMUL] = matmul,
        [GR_GATHER] = gather, [GR_SCATTER_ADD] = scatter_add,
    };
    (void)self, (void)error;
    kinds[instruction->kind](instruction);
    return true;
}

static gr_backend *open_ref(int number, gr_error *error) {
    (void)number;
    return gr_host_open("ref", "plain loops on the host", gr_ref_run, error);
}

const gr_driver gr_ref_driver = {
    .name = "ref", .preference = GR_PREFER_REFERENCE, .open = open_ref};
