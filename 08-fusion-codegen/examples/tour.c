// A few lines for each area of the tensor API. common/docs/api.md shows them.
#include <gradus/autograd.h>
#include <gradus/checkpoint.h>
#include <gradus/exchange.h>
#include <gradus/file.h>
#include <gradus/fusion.h>
#include <gradus/gpt.h>
#include <gradus/loss.h>
#include <gradus/ops.h>
#include <gradus/parallel.h>
#include <gradus/quantize.h>
#include <gradus/sgemm.h>

#include <math.h>

static bool errors(gr_context *context) {
    gr_tensor *x = gr_zeros(context, GR_F32, GR_SHAPE(2, 3));
    gr_relu(gr_matmul(x, x)); // the matmul fails, and the ReLU passes that on
    if (gr_synchronize(context) != GR_OK) {
        puts(gr_error_message(context));
        gr_clear_error(context);
        return true;
    }
    return false;
}

static bool tensors(gr_context *context) {
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(2, 3), (float[]){0, 1, 2, 3, 4, 5});
    gr_tensor *last_column = gr_slice(x, 1, 2, 3, 1);       // a view
    double sum = gr_item(gr_sum(last_column, GR_ALL_AXES)); // 7
    gr_scope_end(scope);                                    // releases all three
    return sum == 7;
}

static bool gradients(gr_context *context) {
    gr_tensor *x = gr_require_grad(gr_full(context, GR_F32, GR_SCALAR, 3));
    gr_backward(gr_mul(x, x));
    double slope = gr_item(gr_grad(x)); // 6
    return slope == 6;
}

static bool training(gr_context *context) {
    gr_module *model = gr_module_create(context, GR_F32);
    gr_linear *layer = gr_linear_create(model, "line", 1, 1);
    gr_optimizer *optimizer = gr_sgd(model, 0.1, 0.9);
    gr_tensor *x = gr_from(context, GR_F32, GR_SHAPE(3, 1), (float[]){-1, 0, 1});
    for (int step = 0; step < 200; step++) {
        gr_scope scope = gr_scope_begin(context);
        gr_module_zero_grad(model);
        gr_backward(gr_mse(gr_linear_forward(layer, x), gr_scale(x, 2)));
        gr_scope_end(scope);
        gr_optimizer_step(optimizer);
    }
    gr_checkpoint_save(optimizer, "line.checkpoint", 200);
    return fabs(gr_item(gr_module_find(model, "line.weight")) - 2) < 1e-3 &&
           remove("line.checkpoint") == 0;
}

static bool transformers(gr_context *context) {
    gr_module *model = gr_module_create(context, GR_F32);
    gr_gpt *gpt =
        gr_gpt_create(model, 100, 16, 32, 4, 2); // vocabulary, context, width, heads, layers
    gr_lora_attach(model, "c_attn", 4, 8);       // now only the adapters train
    gr_cache *cache = gr_gpt_cache(gpt, 1, 16);
    gr_tensor *prompt = gr_from(context, GR_I32, GR_SHAPE(1, 3), (int32_t[]){5, 17, 42});
    gr_tensor *next = gr_argmax(gr_gpt_next(gpt, prompt, cache), -1);
    return gr_item(next) < 100 && gr_cache_length(cache) == 3;
}

static bool llama(gr_context *context) {
    gr_gpt_config config = {.family = GR_FAMILY_LLAMA,
                            .vocabulary = 100,
                            .context = 4096,
                            .width = 64,
                            .heads = 4,
                            .layers = 2,
                            .key_heads = 2};
    gr_gpt *gpt = gr_gpt_from_config(gr_module_create(context, GR_F32), &config);
    gr_cache *cache = gr_gpt_cache(gpt, 2, 16);
    gr_tensor *prompts = gr_from(context, GR_I32, GR_SHAPE(2, 3), (int32_t[]){5, 17, 42, 9, 0, 0});
    gr_tensor *logits =
        gr_gpt_next_ragged(gpt, prompts, (int64_t[]){3, 1}, cache);  // two are padding
    gr_gpt_next(gpt, gr_unsqueeze(gr_argmax(logits, -1), 1), cache); // the rows now hold 4 and 2
    return gr_cache_row_length(cache, 0) == 4 && gr_cache_row_length(cache, 1) == 2;
}

static bool quantized(gr_context *context) {
    gr_tensor *weight = gr_quantize(gr_full(context, GR_F32, GR_SHAPE(8, 64), 1), "q4_0");
    gr_tensor *y = gr_affine(gr_full(context, GR_F32, GR_SHAPE(64), 1), weight, NULL); // about 64
    return fabs(gr_item(gr_mean(y, 0)) - 64) < 0.01;
}

static bool attention(gr_context *context) {
    gr_tensor *queries = gr_normal(context, GR_F32, GR_SHAPE(2, 8, 10, 16), 0, 1); // 8 heads
    gr_tensor *keys = gr_normal(context, GR_F32, GR_SHAPE(2, 2, 10, 16), 0, 1);    // share 2
    gr_tensor *lengths = gr_from(context, GR_I32, GR_SHAPE(2), (int32_t[]){10, 7});
    // After the values: a mask, dropout, is_causal, and a scale, for which 0 means 1 / √16.
    gr_tensor *mixed =
        gr_scaled_dot_product_attention(queries, keys, keys, NULL, 0, true, 0, lengths);
    return gr_count(mixed) == gr_count(queries);
}

static bool files(gr_context *context) {
    gr_named_tensor saved = {"steps", gr_arange(context, GR_F32, 4)};
    gr_save_safetensors(context, "steps.safetensors", &saved, 1, NULL, 0);
    gr_file *file = gr_file_open(context, "steps.safetensors"); // or .npy, or GGUF
    gr_tensor *loaded = gr_file_load(file, "steps");
    gr_file_close(file);
    return gr_item(gr_sum(loaded, 0)) == 6 && remove("steps.safetensors") == 0;
}

static bool exchange(gr_context *context) {
    gr_tensor *x = gr_zeros(context, GR_F32, GR_SHAPE(1));
    struct DLManagedTensorVersioned *lent = gr_to_dlpack(x); // what NumPy or PyTorch would take
    gr_tensor *same_memory = gr_from_dlpack(context, lent);
    gr_write(x, &(float){5}, sizeof(float));
    return gr_item(same_memory) == 5;
}

static bool products(gr_context *context) {
    (void)context;
    float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 1, 1}, c[2]; // 2 × 3 times 3 × 1
    int status =
        gr_sgemm(GR_ROW_MAJOR, GR_NO_TRANSPOSE, GR_NO_TRANSPOSE, 2, 1, 3, 1, a, 3, b, 1, 0, c, 1);
    return status == 0 && c[0] == 6 && c[1] == 15;
}

static bool fusion(gr_context *unfused) {
    (void)unfused;
    gr_context *context = gr_open("fused:cpu");
    gr_tensor *y = gr_softmax(gr_zeros(context, GR_F32, GR_SHAPE(4)), 0); // only recorded
    puts(gr_explain(context, GR_REPORT_GROUPS));
    double largest = gr_item(gr_max(y, 0)); // now it all runs
    gr_close(context);
    return largest == 0.25;
}

static void add_ranks(gr_group *group, void *sums) {
    int rank = gr_group_rank(group);
    gr_tensor *x = gr_full(gr_group_context(group), GR_F32, GR_SHAPE(1), rank + 1);
    gr_group_sum(group, x);
    ((double *)sums)[rank] = gr_item(x); // 3 for both
}

static bool groups(gr_context *context) {
    gr_context *ranks[] = {context, gr_open("cpu")};
    double sums[2] = {0};
    gr_group_run(ranks, 2, add_ranks, sums);
    gr_close(ranks[1]);
    return sums[0] == 3 && sums[1] == 3;
}

int main(void) {
    bool (*const areas[])(gr_context *) = {errors,   tensors,   gradients, training, transformers,
                                           llama,    quantized, attention, files,    exchange,
                                           products, fusion,    groups};
    int failed = 0;
    for (size_t i = 0; i < sizeof areas / sizeof *areas; i++) {
        gr_context *context = gr_open("cpu");
        if (!areas[i](context) || gr_synchronize(context) != GR_OK) {
            fprintf(stderr, "example %zu went wrong. %s\n", i + 1, gr_error_message(context));
            failed = 1;
        }
        gr_close(context);
    }
    return failed;
}
