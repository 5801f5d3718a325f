// The pre-norm transformer block: attention moves information between positions, and a two-layer
// network then works on each position alone.
#include "nn/layers.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

struct gr_block {
    gr_owned owned;
    gr_layer_norm *attention_norm, *network_norm;
    gr_attention *attention;
    gr_linear *expand, *contract;
};

gr_block *gr_block_build(gr_module *module, const char *name, int64_t width, int heads,
                         gr_spread spread) {
    gr_block *block = gr_module_part(module, sizeof *block);
    if (!block)
        return NULL;
    gr_name child = gr_child_name(module, name, "ln_1");
    block->attention_norm = gr_layer_norm_create(module, child.text, width);
    child = gr_child_name(module, name, "attn");
    block->attention = gr_attention_build(module, child.text, width, heads, spread);
    child = gr_child_name(module, name, "ln_2");
    block->network_norm = gr_layer_norm_create(module, child.text, width);
    child = gr_child_name(module, name, "mlp.c_fc");
    block->expand = gr_linear_build(module, child.text, width, 4 * width, spread.inner);
    child = gr_child_name(module, name, "mlp.c_proj");
    block->contract = gr_linear_build(module, child.text, 4 * width, width, spread.residual);
    return block;
}

gr_block *gr_block_create(gr_module *module, const char *name, int64_t width, int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_block *block = NULL;
    if (gr_check_heads(call.context, width, heads))
        block = gr_block_build(module, name, width, heads,
                               (gr_spread){GR_GPT2_DEVIATION, GR_GPT2_DEVIATION});
    return gr_leave_status(&call) == GR_OK ? block : NULL;
}

static gr_tensor *transform(const gr_block *block, gr_tensor *x, double dropout, gr_cache *cache) {
    gr_tensor *normal = gr_layer_norm_forward(block->attention_norm, x);
    x = gr_add(x, gr_attention_forward(block->attention, normal, dropout, cache));

    normal = gr_layer_norm_forward(block->network_norm, x);
    gr_tensor *hidden = gr_gelu_tanh(gr_linear_forward(block->expand, normal));
    return gr_add(x, gr_dropout(gr_linear_forward(block->contract, hidden), dropout));
}

gr_tensor *gr_block_forward(const gr_block *layer, gr_tensor *x, double dropout, gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    int64_t start = gr_cache_length(cache);
    bool recording = gr_record_gradients(call.context, call.context->recording && !cache);
    gr_tensor *y = transform(layer, x, dropout, cache);
    gr_record_gradients(call.context, recording);
    if (!y)
        gr_cache_rewind(cache, start);
    return gr_leave(&call, y);
}
