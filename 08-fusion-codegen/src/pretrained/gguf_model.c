// GPT-2 as llama.cpp stores it: one file, with other names, and linear weights that are [out, in].
#include "pretrained/model.h"

#include "nn/layers.h"

#include <gradus/autograd.h>
#include <gradus/ops.h>

#include <math.h>
#include <string.h>

static gr_name stored_name(const char *ours) {
    static const char *const names[][2] = {
        {"wte", "token_embd"},          {"wpe", "position_embd"}, {"ln_f", "output_norm"},
        {"ln_1", "attn_norm"},          {"ln_2", "ffn_norm"},     {"attn.c_attn", "attn_qkv"},
        {"attn.c_proj", "attn_output"}, {"mlp.c_fc", "ffn_up"},   {"mlp.c_proj", "ffn_down"}};
    gr_name name = {""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *part = strstr(ours, names[i][0]);
        int block = part && part > ours ? (int)(part - ours) - 1 : 0; // ".7." of "h.7."
        if (part)
            snprintf(name.text, sizeof name.text, "%s%.*s%s%s", block ? "blk" : "", block, ours + 1,
                     names[i][1], part + strlen(names[i][0]));
    }
    return name;
}

static bool read_sizes(gr_gpt2 *model, const gr_file *file, gr_error *error) {
    const char *kind = gr_metadata_string(gr_file_metadata(file, "general.architecture"), 0, NULL);
    if (strcmp(gr_file_format(file), "gguf") != 0)
        return gr_fail(error, GR_FORMAT,
                       "it is no GGUF file; for a Hugging Face model, name its folder");
    if (!kind || strcmp(kind, "gpt2") != 0)
        return gr_fail(error, GR_UNSUPPORTED,
                       "its architecture is %.40s; give a model whose is gpt2",
                       kind ? kind : "not stated");
    const char *const keys[] = {"gpt2.context_length", "gpt2.embedding_length",
                                "gpt2.attention.head_count", "gpt2.block_count"};
    int64_t *const sizes[] = {&model->context, &model->width, &model->heads, &model->layers};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (!gr_metadata_integer(gr_file_metadata(file, keys[i]), 0, sizes[i]) || *sizes[i] < 1 ||
            *sizes[i] > INT32_MAX)
            return gr_fail(error, GR_FORMAT, "%s must be a whole number above 0", keys[i]);
    model->vocabulary = gr_file_shape(file, gr_file_find(file, "token_embd.weight")).sizes[0];

    char beyond[64];
    snprintf(beyond, sizeof beyond, "blk.%d.attn_norm.weight", (int)model->layers);
    if (gr_file_find(file, beyond) >= 0)
        return gr_fail(error, GR_FORMAT, "it has more layers than gpt2.block_count says");
    double epsilon = 1e-5;
    gr_metadata_real(gr_file_metadata(file, "gpt2.attention.layer_norm_epsilon"), 0, &epsilon);
    return fabs(epsilon - 1e-5) < 1e-11 ||
           gr_fail(error, GR_UNSUPPORTED,
                   "its layer norm has epsilon %g, and Gradus supports only 1e-5", epsilon);
}

// Many files hold the token table a second time, as the output layer, and rounded in another way.
static void check_tied(const gr_gpt2 *model, gr_file *file, const char *path) {
    gr_context *context = model->module->context;
    if (!gr_file_dtype(file, gr_file_find(file, "output.weight"), NULL))
        return;
    gr_scope scope = gr_scope_begin(context);
    gr_tensor *table = gr_detach(gr_module_find(model->module, "wte.weight")),
              *gap = gr_empty_like(table);
    gr_file_load_into(file, "output.weight", gap);
    gap = gr_sub(gap, table);
    gr_tensor *share =
        gr_div(gr_sum(gr_mul(gap, gap), GR_ALL_AXES), gr_sum(gr_mul(table, table), GR_ALL_AXES));
    if (gr_item(gr_scope_return(scope, share)) > 0.04)
        gr_fail(&context->error, GR_UNSUPPORTED,
                "%s: its output layer is not its token table; give a model that ties the two",
                path);
}

// A block's levels reach from its largest weight to the negative of that. At one end a weight may
// be off by a whole step: q8_0 has 127 of those each way, and q4_0 has 8.
static double rounding_of(const gr_file *file) {
    double rounding = 0;
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        const char *type = gr_file_stored_type(file, i);
        if (*type == 'q')
            rounding = fmax(rounding, strcmp(type, "q8_0") == 0 ? 1.0 / 127 : 1.0 / 8);
    }
    return rounding;
}

bool gr_gpt2_from_gguf(gr_gpt2 *model, const char *path) {
    gr_module *module = model->module;
    gr_error *error = &module->context->error;
    gr_file *file = gr_file_open(module->context, path);
    if (file &&
        !(read_sizes(model, file, error) && gr_gpt2_build(model, gr_count_stored(file)) &&
          gr_tokenizer_from_gguf(&model->tokenizer, file, (int32_t)model->vocabulary, error)))
        gr_error_prefix(error, "%s", path);
    for (size_t i = 0; i < module->count; i++)
        gr_file_load_into(file, stored_name(module->parameters[i].name).text,
                          module->parameters[i].tensor);
    model->rounding = rounding_of(file);
    if (gr_ok(module->context))
        check_tied(model, file, path);
    gr_file_close(file);
    return gr_ok(module->context);
}
