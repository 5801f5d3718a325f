// The pre-norm transformer block: attention moves information between positions, and a small
// network then works on each position alone.
#include "models/decoder.h"

typedef gr_tensor *activation(gr_tensor *x);

struct gr_block {
    gr_owned owned;
    gr_norm attention_norm, network_norm;
    gr_attention *attention;
    gr_linear *gate; // Llama's
    gr_linear *expand, *contract;
    activation *activate;
};

gr_block *gr_build_block(const gr_builder *builder, const char *name, int number) {
    static activation *const activations[] = {[GR_ACTIVATION_GELU_TANH] = gr_gelu_tanh,
                                              [GR_ACTIVATION_GELU] = gr_gelu,
                                              [GR_ACTIVATION_RELU] = gr_relu,
                                              [GR_ACTIVATION_SILU] = gr_silu};
    const gr_gpt_config *config = &builder->config;
    const gr_part_names *names = gr_names_of(config);
    gr_block *block = gr_module_part(builder->module, sizeof *block);
    if (!block)
        return NULL;
    block->attention_norm = gr_build_norm(builder, name, names->attention_norm, config->width);
    gr_name attention = gr_child_name(builder->module, name, names->attention);
    block->attention = gr_build_attention(builder, attention.text, number);
    block->network_norm = gr_build_norm(builder, name, names->network_norm, config->width);

    gr_shape up = GR_SHAPE(config->hidden, config->width);
    gr_shape down = GR_SHAPE(config->width, config->hidden);
    bool bias = config->mlp_bias;
    if (names->gate)
        block->gate = gr_build_linear(builder, name, names->gate, up, bias, builder->deviation);
    block->expand = gr_build_linear(builder, name, names->expand, up, bias, builder->deviation);
    block->contract =
        gr_build_linear(builder, name, names->contract, down, bias, builder->residual_deviation);
    block->activate = activations[config->activation];
    return block;
}

gr_tensor *gr_add_attention(const gr_block *block, gr_tensor *x, const gr_pass *pass) {
    gr_tensor *normal = gr_apply_norm(block->attention_norm, x);
    return gr_add(x, gr_apply_attention(block->attention, normal, pass));
}

gr_tensor *gr_add_network(const gr_block *block, gr_tensor *x, const gr_pass *pass) {
    gr_tensor *normal = gr_apply_norm(block->network_norm, x);
    gr_tensor *hidden = gr_linear_forward(block->expand, normal);
    if (block->gate)
        hidden = gr_mul(block->activate(gr_linear_forward(block->gate, normal)), hidden);
    else
        hidden = block->activate(hidden);
    gr_tensor *y = gr_linear_forward(block->contract, hidden);
    return gr_add(x, gr_dropout(y, pass->residual_dropout));
}

// ---- The block on its own

gr_block *gr_block_create(gr_module *module, const char *name, int64_t width, int heads) {
    gr_call call = GR_CALL_ON(gr_module_context(module));
    if (!gr_enter(&call))
        return NULL;
    gr_builder builder = gr_layer_builder(module, width, heads);
    gr_block *block = builder.module ? gr_build_block(&builder, name, 0) : NULL;
    return gr_leave_status(&call) == GR_OK ? block : NULL;
}

gr_tensor *gr_block_forward(const gr_block *layer, gr_tensor *x, double dropout, gr_cache *cache) {
    gr_call call = GR_CALL(x);
    if (!gr_enter_layer(&call, layer))
        return NULL;
    gr_pass pass = gr_begin_lone_pass(&call, layer->attention, dropout, cache);
    gr_tensor *y = gr_add_network(layer, gr_add_attention(layer, x, &pass), &pass);
    gr_cache_end(pass.cache);
    return gr_leave(&call, y);
}
