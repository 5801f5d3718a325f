// Raw products and gathers whose weights have a format: all that backend/weight_format.h allows.
#include "trial.h"
#include "weights.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A length of `blocks` blocks. That of f16 and bf16 is odd, so no vector divides it.
static int64_t length_of(gr_weight_format format, int64_t blocks) {
    int block = gr_layout_of_weights(format).block_elements;
    return block == 1 ? 22 * blocks + 1 : block == 32 ? 32 * blocks : 256 * gr_divide_up(blocks, 4);
}

// A table whose rows are `gap` blocks apart, and that starts so many blocks into its buffer. All
// around the rows, each scale is a NaN.
static gr_view *add_table(trial *t, int operand, gr_weight_format format, int64_t rows,
                          int64_t width, int64_t gap) {
    add_constant(t, operand, GR_F32, GR_SHAPE(rows, width), 0);
    gr_view *table = &t->work.in[operand];
    table->format = format;
    table->offset = gap * gr_layout_of_weights(format).block_elements;
    table->strides[0] = width + table->offset;
    table->strides[1] = 1;

    size_t all = gr_weight_bytes(format, rows * table->strides[0] + table->offset);
    t->lengths[operand] = gr_divide_up((int64_t)all, sizeof(float));
    char *memory = t->arrays[operand] = must_allocate(t->lengths[operand], sizeof(float));
    memset(memory, 0xFF, (size_t)t->lengths[operand] * sizeof(float));
    char *blocks = random_blocks(format, rows * width, (uint64_t)rows);
    for (int64_t row = 0; row < rows; row++)
        memcpy(memory + gr_weight_bytes(format, table->offset + row * table->strides[0]),
               blocks + gr_weight_bytes(format, row * width), gr_weight_bytes(format, width));
    gr_free(blocks);
    return table;
}

typedef struct product {
    int64_t m, n, blocks, gap;
    layout a, out;
    gr_dtype out_type;
    double alpha, beta;
} product;

// The inputs lose nothing in 8 bits, so the tolerance is that of f32: about 10⁻⁴. A single code
// that is wrong by 1 moves a result by 10⁻³ or more, on average.
static void run_product(gr_weight_format format, product p) {
    int64_t k = length_of(format, p.blocks);
    describe_case("%s, %" PRId64 " x %" PRId64 " x %" PRId64 ", layouts %d and %d, into %s",
                  gr_layout_of_weights(format).name, p.m, p.n, k, p.a, p.out,
                  gr_element_name(p.out_type));
    trial t = {
        .work = {.kind = GR_MATMUL, .matmul = {p.alpha ? p.alpha : 1, p.beta, GR_PRECISION_F32}},
        .tolerance = 4e-6,
        .least_scale = sqrt((double)k)};
    add_operand(&t, 0, GR_F32, GR_SHAPE(p.m, k), p.a);
    double *inputs = exact_values(p.m * k, (uint64_t)p.n);
    fill_cycle(&t, 0, inputs, p.m * k, 1);
    gr_free(inputs);

    gr_view *b = add_table(&t, 1, format, p.n, k, p.gap);
    b->shape = GR_SHAPE(k, p.n);
    b->strides[1] = b->strides[0];
    b->strides[0] = 1;
    add_operand(&t, OUT, p.out_type, GR_SHAPE(p.m, p.n), p.out);
    if (p.beta != 0)
        fill_random(&t, OUT, -1, 1);
    else
        fill_cycle(&t, OUT, DOUBLES(NAN), 1, 1);
    run_trial(&t);
}

TEST_ON_DEVICE(formatted_products_of_one_row) {
    EACH_FORMAT (format) {
        run_product(format, (product){.m = 1, .n = 1, .blocks = 1});
        run_product(format, (product){.m = 1, .n = 16, .blocks = 8, .a = ALIGNED, .out = ALIGNED});
        run_product(format, (product){.m = 1, .n = scaled(37, 11), .blocks = 11, .gap = 1});
        run_product(format, (product){.m = 1, .n = scaled(1031, 67), .blocks = scaled(18, 2)});
        run_product(format, (product){.m = 1, .n = 3, .blocks = scaled(301, 67)});
    }
}

TEST_ON_DEVICE(formatted_products_of_a_few_rows) {
    EACH_FORMAT (format)
        for (int64_t m = 2; m <= 9; m += scaled(1, 3))
            run_product(
                format,
                (product){.m = m, .n = scaled(29, 3) + m, .blocks = m % 7 + 1, .gap = m % 3});
}

TEST_ON_DEVICE(formatted_products_of_many_rows) {
    EACH_FORMAT (format) {
        run_product(format,
                    (product){.m = 33, .n = scaled(19, 5), .blocks = scaled(7, 1), .gap = 1});
        run_product(format, (product){.m = scaled(70, 17), .n = scaled(67, 9), .blocks = 5});
        if (!context->backend->emulated)
            run_product(format, (product){.m = 259, .n = 9, .blocks = 2});
    }
}

TEST_ON_DEVICE(formatted_products_over_layouts) {
    static const gr_dtype types[] = {GR_F32, GR_F16, GR_F32, GR_BF16};
    EACH_FORMAT (format) {
        // An emulated device meets only two of these with each format.
        for (int i = (int)scaled(0, format % 4); i < 2 * SAME_COLUMNS; i += (int)scaled(1, 7)) {
            run_product(format, (product){.m = i < SAME_COLUMNS ? 2 : 19,
                                          .n = 5,
                                          .blocks = 2,
                                          .gap = i % 2,
                                          .a = (layout)(i % SAME_COLUMNS),
                                          .out = (layout)((i + format) % OUTPUT_LAYOUTS),
                                          .out_type = types[(i + format) % 4],
                                          .alpha = i % 2 ? -0.5 : 1,
                                          .beta = i % 3 * 0.5});
        }
    }
}

static trial start_gather(gr_weight_format format, gr_dtype index_type, int64_t rows,
                          int64_t blocks, layout out) {
    enum { TABLE_ROWS = 7 };
    int64_t width = length_of(format, blocks);
    describe_case("%s, %" PRId64 " rows of %" PRId64 ", layout %d",
                  gr_layout_of_weights(format).name, rows, width, out);
    trial t = {.work = {.kind = GR_GATHER, .indexed = {.axis = 0, .tag = 3}}};
    add_table(&t, 0, format, TABLE_ROWS, width, rows % 3);
    add_operand(&t, 1, index_type, GR_SHAPE(rows, width), SAME_COLUMNS);
    add_operand(&t, OUT, GR_F32, GR_SHAPE(rows, width), out);
    for (int64_t row = 0; row < rows; row++)
        set_integer(&t, 1, row * width, (5 * row + 6) % TABLE_ROWS);
    return t;
}

// With no tolerance: to the bit.
TEST_ON_DEVICE(formatted_gathers) {
    EACH_FORMAT (format) {
        for (layout out = 0; (int)out < OUTPUT_LAYOUTS; out += (int)scaled(1, 3)) {
            int64_t rows = out == DENSE ? scaled(150, 8) : out;
            trial t =
                start_gather(format, out % 2 ? GR_I32 : GR_I64, rows, scaled(7, 5) - out, out);
            run_trial(&t);
            assert_int_equal(t.fault.tag, 0);
        }
    }
}

TEST_ON_DEVICE(formatted_gathers_of_bad_indices) {
    static const int64_t bad[] = {-1, 7, INT64_C(1) << 32, INT64_MIN};
    EACH_FORMAT (format) {
        int64_t index = bad[format % GR_COUNT(bad)];
        trial t = start_gather(format, GR_I64, 3, 1, DENSE);
        set_integer(&t, 1, t.work.out.shape.sizes[1], index);
        run_trial(&t);
        assert_true(t.fault.tag == 3 && t.fault.size == 7);
        assert_int_equal(t.fault.index, index > INT32_MAX   ? INT32_MAX
                                        : index < INT32_MIN ? INT32_MIN
                                                            : index);
    }
}

int check_formats(void) {
    return RUN_TESTS();
}
