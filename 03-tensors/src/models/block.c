// The pre-norm transformer block: attention moves information between positions, and a two-layer
// network then works on each position alone.
#include "models/block.h"

#include <gradus/ops.h>

struct gr_block {
    gr_owned owned;
    gr_layer_norm *attention_norm, *network_norm;
    gr_attention *attention;
    gr_linear *expand, *contract;
};

gr_block *gr_block_build(gr_module *module, const char *name, int64_t width, int heads,
                         gr_deviations deviations) {
    gr_block *block = gr_module_part(module, sizeof *block);
    if (!block)
        return NULL;
    gr_name child = gr_child_name(module, name, "ln_1");
    block->attention_norm = gr_layer_norm_create(module, child.text, width);
    child = gr_child_name(module, name, "attn");
    block->attention = gr_attention_build(module, child.text, width, heads, deviations);
    child = gr_child_name(module, name, "ln_2");
    block->network_norm = gr_layer_norm_create(module, child.text, width);
    child = gr_child_name(module, name, "mlp.c_fc");
    block->expand = gr_linear_build(module, child.text, width, 4 * width, deviations.inner);
    child = gr_child_name(module, name, "mlp.c_proj");
    block->contract = gr_linear_build(module, child.text, 4 * width, width, deviations.residual);
    return block;
}

gr_block *gr_block_create(gr_module *module, const char *name, int64_t width, int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_block *block = NULL;
    if (gr_check_heads(call.context, width, heads))
        block = gr_block_build(module, name, width, heads,
                               (gr_deviations){GR_GPT2_DEVIATION, GR_GPT2_DEVIATION});
    return gr_leave_status(&call) == GR_OK ? block : NULL;
}

gr_tensor *gr_block_apply(const gr_block *block, gr_tensor *x, double dropout,
                          gr_decoding *decoding) {
    gr_tensor *normal = gr_layer_norm_forward(block->attention_norm, x);
    x = gr_add(x, gr_attention_apply(block->attention, normal, dropout, decoding));

    normal = gr_layer_norm_forward(block->network_norm, x);
    gr_tensor *hidden = gr_gelu_tanh(gr_linear_forward(block->expand, normal));
    return gr_add(x, gr_dropout(gr_linear_forward(block->contract, hidden), dropout));
}

gr_tensor *gr_block_forward(const gr_block *layer, gr_tensor *x, double dropout, gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    if (!gr_check_sequence(layer->attention, x))
        return gr_leave(&call, NULL);
    gr_decoding decoding = gr_begin_decoding(cache, 1, x);
    gr_tensor *y = gr_block_apply(layer, x, dropout, &decoding);
    gr_end_decoding(&decoding);
    return gr_leave(&call, y);
}
