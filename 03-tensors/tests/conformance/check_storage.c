// Half-precision storage: what is stored in which type, and that nobody else can tell.
#include "conformance.h"

#include "autograd/tape.h"
#include "base/alloc.h"

#include <math.h>

static const double fine = 1 + 0x1p-20; // which only f32 holds

static int end_storage_test(void **state) {
    int failed = end_test(state);
    gr_set_precision(context, GR_PRECISION_F32);
    return failed;
}

#define TEST_OF_STORAGE(test) TEST_WITH(test, begin_test, end_storage_test)

static gr_tensor *total(gr_tensor *x) {
    return gr_sum(x, GR_ALL_AXES);
}

static gr_tensor *ones(gr_shape shape) {
    return gr_full(context, GR_F32, shape, 1);
}

// The same values for a column, as a product leaves them.
static gr_tensor *through_product(gr_tensor *column) {
    return gr_matmul(column, ones(GR_SHAPE(1, 1)));
}

static void assert_stored(gr_tensor *x, gr_dtype stored) {
    assert_non_null(x);
    assert_int_equal(gr_dtype_of(x), GR_F32);
    assert_int_equal(gr_stored_type(x), stored);
}

TEST_OF_STORAGE(activations_are_narrow_and_all_else_is_not) {
    const gr_dtype types[] = {[GR_PRECISION_F32] = GR_F32,
                              [GR_PRECISION_TF32] = GR_F32,
                              [GR_PRECISION_BF16] = GR_BF16,
                              [GR_PRECISION_F16] = GR_F16};
    for (gr_precision p = GR_PRECISION_F32; p <= GR_PRECISION_F16; p++) {
        gr_scope scope = gr_scope_begin(context);
        gr_set_precision(context, p);
        gr_tensor *x = ones(GR_SHAPE(2, 2)), *w = gr_require_grad(ones(GR_SHAPE(2, 2)));
        gr_tensor *row = ones(GR_SHAPE(2)), *y = gr_affine(x, w, row);
        gr_tensor *labels = gr_zeros(context, GR_I32, GR_SHAPE(2));
        gr_tensor *narrow[] = {y,
                               gr_matmul(x, w),
                               gr_normalize(x, row, row, 1e-5),
                               gr_relu(y),
                               gr_gelu(y),
                               gr_gelu_tanh(y),
                               gr_dropout(y, 0.5),
                               gr_gather_rows(y, labels),
                               gr_reshape(gr_transpose(y, 0, 1), GR_SHAPE(4))};
        for (size_t i = 0; i < GR_COUNT(narrow); i++)
            assert_stored(narrow[i], types[p]);
        gr_backward_keep(total(y));
        gr_tensor *wide[] = {gr_relu(x),       gr_add(y, y),
                             gr_mul(y, y),     gr_exp(y),
                             gr_tanh(y),       gr_sigmoid(y),
                             gr_softmax(y, 1), gr_sum(y, 0),
                             gr_copy(y),       w,
                             gr_grad(w),       gr_cross_entropy(y, labels)};
        for (size_t i = 0; i < GR_COUNT(wide); i++)
            assert_stored(wide[i], GR_F32);
        gr_scope_end(scope);
    }
}

// 257 is no bf16. Rounded before the bias came, it would give 256 + 1, and so 256 again.
TEST_OF_STORAGE(a_product_and_its_bias_are_rounded_once) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *x = F32(GR_SHAPE(1, 2), 256, 1), *w = ones(GR_SHAPE(1, 2));
    assert_values(gr_affine(x, w, NULL), 0, 256);
    assert_values(gr_affine(x, w, VECTOR(1)), 0, 258);
}

TEST_OF_STORAGE(a_narrow_tensor_mixes_with_any_f32) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *b = through_product(F32(GR_SHAPE(2, 1), 1, 512));
    gr_set_precision(context, GR_PRECISION_F16);
    gr_tensor *h = through_product(F32(GR_SHAPE(2, 1), 0x1p-20, 1025));
    assert_values(gr_add(b, h), 0, fine, 1537);
    assert_values(gr_mul(b, VECTOR(fine)), 0, fine, 512 * fine);
    assert_values(gr_mul(h, h), 0, 0x1p-40, 1025 * 1025);
    assert_values(total(b), 0, 513);
    assert_values(gr_concat((gr_tensor *[]){b, h}, 2, 0), 0, 1, 512, 0x1p-20, 1025);
    assert_close(gr_item(gr_slice(h, 0, 1, 2, 1)), 1025, 0);
    assert_refused(gr_add(b, gr_cast(b, GR_BF16)), "the types f32 and bf16 differ");

    gr_set_precision(context, GR_PRECISION_F32);
    assert_values(gr_matmul(b, F32(GR_SHAPE(1, 1), fine)), 0, fine, 512 * fine);
}

TEST_OF_STORAGE(a_write_keeps_all_its_bits_under_every_view) {
    gr_set_precision(context, GR_PRECISION_BF16);
    for (int way = 0; way < 3; way++) {
        describe_case("way %d", way);
        gr_tensor *y = gr_matmul(F32(GR_SHAPE(2, 1), 1, 2), ones(GR_SHAPE(1, 257))); // padded
        gr_tensor *last = gr_slice(y, 1, 255, 257, 1);
        gr_tensor *corner = gr_slice(gr_slice(y, 0, 0, 1, 1), 1, 256, 257, 1);
        if (way == 0)
            gr_write(corner, &(float){(float)fine}, sizeof(float));
        else if (way == 1)
            gr_assign(corner, VECTOR(fine));
        else
            gr_add_to(corner, VECTOR(fine - 1));
        assert_values(last, 0, 1, fine, 2, 2);
    }
}

TEST_OF_STORAGE(a_narrow_tensor_can_become_a_leaf) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *leaf = gr_require_grad(through_product(ones(GR_SHAPE(1, 1))));
    gr_backward(gr_scale(leaf, fine));
    assert_values(gr_grad(leaf), 0, fine);
}

// Backward meets the 256 first. In bf16, each 1 that follows would be rounded away.
TEST_OF_STORAGE(the_terms_of_a_gradient_add_up_in_f32) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *w = gr_require_grad(ones(GR_SHAPE(1, 1))), *y = through_product(w);
    gr_tensor *loss = gr_add(gr_add(y, y), gr_add(through_product(y), through_product(y)));
    gr_backward(gr_add(loss, gr_matmul(y, F32(GR_SHAPE(1, 1), 256))));
    assert_values(gr_grad(w), 0, 260);

    gr_backward(gr_scale(through_product(w), 1 + 0x1p-12)); // which is stored as 1
    assert_values(gr_grad(w), 0, 261);
}

TEST_OF_STORAGE(a_weight_is_cast_again_after_each_kind_of_write) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_linear *layer = gr_linear_create(module, "layer", 1, 1);
    gr_tensor *w = gr_detach(gr_module_find(module, "layer.weight")), *x = ones(GR_SHAPE(1, 1));
    gr_optimizer *optimizer = gr_sgd(module, 1, 0);
    gr_set_precision(context, GR_PRECISION_BF16);

    gr_write(w, &(float){2}, sizeof(float));
    assert_values(gr_matmul(x, w), 0, 2);
    gr_assign(w, VECTOR(3));
    assert_values(gr_matmul(x, w), 0, 3);
    gr_backward(gr_linear_forward(layer, x));
    gr_set_precision(context, GR_PRECISION_F16);
    assert_values(gr_matmul(x, w), 0, 3);
    gr_optimizer_step(optimizer); // which renews the f16 alone
    assert_values(gr_matmul(x, w), 0, 2);
    gr_set_precision(context, GR_PRECISION_BF16);
    assert_values(gr_matmul(x, w), 0, 2);

    gr_lora_attach(module, "layer", 1, 1);
    gr_assign(gr_detach(gr_module_find(module, "layer.lora_A.weight")), VECTOR(2));
    gr_assign(gr_detach(gr_module_find(module, "layer.lora_B.weight")), VECTOR(4));
    gr_lora_merge(module);
    assert_values(gr_matmul(x, w), 0, 10);
    gr_module_destroy(module);
}

// A mark is put on the cast alone, where it lasts until the weight is cast again.
TEST_OF_STORAGE(a_weight_is_cast_only_after_a_write_or_a_failure) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *w = gr_module_add(module, "w", ones(GR_SHAPE(1, 1))), *x = ones(GR_SHAPE(1, 1));
    gr_module_freeze(module, "w", true);
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_fill(gr_stored_as(w, GR_BF16), 7);
    gr_optimizer_step(gr_sgd(module, 1, 0));
    assert_values(gr_matmul(x, gr_transpose(w, 0, 1)), 0, 7);

    assert_refused(gr_matmul(x, ones(GR_SHAPE(2, 2))), "inner sizes");
    assert_values(gr_matmul(x, w), 0, 1);
    gr_module_destroy(module);
}

TEST_OF_STORAGE(backward_minds_a_write_to_the_weight_and_no_other_cast) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *x = gr_require_grad(ones(GR_SHAPE(1, 1)));
    gr_tensor *w = gr_require_grad(F32(GR_SHAPE(1, 1), 3)), *y = gr_matmul(x, w);
    assert_refused(gr_matmul(x, ones(GR_SHAPE(2, 2))), "inner sizes");
    gr_matmul(x, w);
    gr_backward_keep(y);
    assert_values(gr_grad(x), 0, 3);

    gr_assign(gr_detach(w), VECTOR(5));
    gr_matmul(x, w);
    assert_refused(gr_backward(y), "has been overwritten");
}

static size_t largest_f32_on_the_tape(void) {
    size_t most = 0;
    for (const gr_node *node = context->tape_end; node; node = node->earlier)
        for (int i = 0; i < GR_MAX_SAVED; i++) {
            const gr_tensor *saved = node->derivative.saved[i];
            if (saved && gr_stored_type(saved) == GR_F32 && saved->storage->bytes > most)
                most = saved->storage->bytes;
        }
    return most;
}

TEST_OF_STORAGE(the_tape_keeps_only_vectors_in_f32) {
    enum { SIDE = 8 };
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *w = gr_require_grad(ones(GR_SHAPE(SIDE, SIDE))), *row = ones(GR_SHAPE(SIDE));
    gr_tensor *y = gr_normalize(gr_affine(gr_exp(gr_detach(w)), w, row), row, row, 1e-5);
    y = gr_dropout(gr_gelu_tanh(gr_affine(y, w, row)), 0.5);
    gr_cross_entropy(gr_affine(y, w, NULL), gr_zeros(context, GR_I32, GR_SHAPE(SIDE)));
    assert_int_equal(largest_f32_on_the_tape(), SIDE * sizeof(float));
}

// Row r has the logit r % 3 at class 0 and zeros elsewhere, and its label is r % 2.
static void check_wide_cross_entropy(int64_t rows, int64_t classes, double tolerance) {
    double *column = must_allocate(rows, sizeof *column),
           *parity = must_allocate(rows, sizeof *parity);
    double *slopes = must_allocate(rows, sizeof *slopes), loss = 0;
    for (int64_t r = 0; r < rows; r++) {
        column[r] = (double)(r % 3);
        parity[r] = (double)(r % 2);
        double sum = exp(column[r]) + (double)classes - 1;
        loss += (log(sum) - (r % 2 ? 0 : column[r])) / (double)rows;
        slopes[r] = exp(column[r]) / sum - (r % 2 ? 0 : 1);
    }
    gr_tensor *x = gr_require_grad(tensor_of(context, GR_F32, GR_SHAPE(rows / 2, 2, 1), column));
    gr_tensor *w = gr_zeros(context, GR_F32, GR_SHAPE(classes, 1));
    gr_assign(gr_slice(w, 0, 0, 1, 1), VECTOR(1));
    gr_tensor *logits = gr_affine(x, w, NULL), *flat = gr_reshape(logits, GR_SHAPE(rows, classes));
    gr_tensor *mean = gr_cross_entropy(flat, tensor_of(context, GR_I32, GR_SHAPE(rows), parity));

    assert_ptr_equal(mean->node->derivative.saved[0]->storage, logits->storage);
    assert_int_equal(flat->view.strides[0] % 64 == 0, gr_is_narrow(logits));
    gr_backward(gr_scale(mean, (double)rows));
    assert_values(mean, 1e-6, loss);
    assert_array(gr_grad(x), slopes, rows, tolerance);
    gr_free(column);
    gr_free(parity);
    gr_free(slopes);
}

// On the host, the larger size takes two blocks of rows.
TEST_OF_STORAGE(cross_entropy_reads_an_odd_vocabulary_where_it_lies) {
    int64_t rows = scaled(66, 4), classes = scaled(4099, 259);
    check_wide_cross_entropy(rows, classes, 1e-6);
    gr_set_precision(context, GR_PRECISION_BF16);
    check_wide_cross_entropy(rows, classes, 0x1p-8);
    gr_set_precision(context, GR_PRECISION_F16);
    check_wide_cross_entropy(rows, classes, 0x1p-11);
}

// The gradient at a wrong, sure answer is the whole scale: 65536 is past f16, and half of it is
// not.
TEST_OF_STORAGE(an_overflow_in_the_gradient_of_the_logits_skips_the_step) {
    gr_module *module = gr_module_create(context, GR_F32);
    gr_tensor *bias = gr_module_add(module, "bias", VECTOR(40, 0));
    gr_optimizer *optimizer = gr_sgd(module, 1, 0);
    gr_set_precision(context, GR_PRECISION_F16);
    for (int step = 0; step < 2; step++) {
        gr_tensor *logits = gr_affine(ones(GR_SHAPE(1, 1)), ones(GR_SHAPE(2, 1)), bias);
        gr_module_zero_grad(module);
        gr_optimizer_backward(optimizer,
                              gr_cross_entropy(logits, gr_full(context, GR_I32, GR_SHAPE(1), 1)));
        gr_optimizer_step(optimizer);
        assert_values(bias, 0, 40 - step, step);
        assert_int_equal(gr_optimizer_skipped_steps(optimizer), 1);
    }
    gr_module_destroy(module);
}

TEST_OF_STORAGE(a_write_through_flattened_padded_rows_is_not_lost) {
    gr_set_precision(context, GR_PRECISION_BF16);
    gr_tensor *y = gr_matmul(ones(GR_SHAPE(2, 4)), ones(GR_SHAPE(4, 300)));
    gr_tensor *flat = gr_reshape(y, GR_SHAPE(-1));
    assert_values(gr_sum(flat, GR_ALL_AXES), 0, 2400);
    assert_int_equal(gr_assign(flat, ones(GR_SCALAR)), GR_INVALID);
    assert_refused(0, "gr_reshape had to copy");
}

// The scores are 257 and 256, which bf16 cannot tell apart; and 640,000, which f16 cannot hold.
TEST_OF_STORAGE(attention_with_dropout_keeps_its_scores_in_f32) {
    gr_shape one = GR_SHAPE(1, 1, 1, 2), two = GR_SHAPE(1, 1, 2, 2);
    gr_tensor *values = gr_reshape(VECTOR(1, 1, 0, 0), two);
    gr_set_precision(context, GR_PRECISION_BF16);
    assert_values(gr_scaled_dot_product_attention(gr_reshape(VECTOR(1, 1), one),
                                                  gr_reshape(VECTOR(256, 1, 256, 0), two), values,
                                                  NULL, 1e-9, GR_CAUSAL_OFF, 1, NULL),
                  4e-3, 0.7310586, 0.7310586);
    gr_set_precision(context, GR_PRECISION_F16);
    assert_values(gr_scaled_dot_product_attention(gr_reshape(VECTOR(800, 0), one),
                                                  gr_reshape(VECTOR(800, 0, 800, 0), two), values,
                                                  NULL, 1e-9, GR_CAUSAL_OFF, 1, NULL),
                  0, 0.5, 0.5);
}

int check_storage(void) {
    return RUN_TESTS();
}
