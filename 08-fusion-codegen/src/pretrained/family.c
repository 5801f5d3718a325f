// The families' table, and the names of their tensors.
#include "pretrained/family.h"

#include "io/directory.h"

#include <string.h>

// clang-format off
#define LLAMA_LIKE GR_FAMILY_LLAMA, "model.embed_tokens.weight", "model.norm.weight", {"q_proj", "v_proj"}

const gr_family gr_gpt2_family = {"gpt2", "GPT2LMHeadModel", GR_FAMILY_GPT2, "wte.weight", "ln_f.weight", {"c_attn", NULL},
//                  vocabulary  context  width  hidden  layers  heads  key heads  head size
                    50257,      1024,    768,   0,      12,     12,    0,         0};
const gr_family gr_llama_family = {"llama", "LlamaForCausalLM", LLAMA_LIKE,
                    32000,      2048,    4096,  11008,  32,     32,    0,         0};
const gr_family gr_qwen2_family = {"qwen2", "Qwen2ForCausalLM", LLAMA_LIKE,
                    151936,     32768,   4096,  22016,  32,     32,    32,        0};
const gr_family gr_qwen3_family = {"qwen3", "Qwen3ForCausalLM", LLAMA_LIKE,
                    151936,     32768,   4096,  22016,  32,     32,    32,        128};
// clang-format on

const gr_family *gr_family_named(const char *name, const char *key, gr_error *error) {
    const gr_family *const all[] = {&gr_gpt2_family, &gr_llama_family, &gr_qwen2_family,
                                    &gr_qwen3_family};
    for (size_t i = 0; name && i < sizeof all / sizeof(gr_family *); i++)
        if (strcmp(name, all[i]->name) == 0)
            return all[i];
    gr_fail(error, GR_UNSUPPORTED, "%s is %s, and Gradus runs only gpt2, llama, qwen2 and qwen3",
            key, name ? gr_printable_name(name).text : "not stated");
    return NULL;
}

bool gr_name_ends_in(const char *name, const char *end) {
    if (strlen(name) < strlen(end))
        return false;
    const char *tail = name + strlen(name) - strlen(end);
    return strcmp(tail, end) == 0 && (tail == name || tail[-1] == '.');
}

gr_name gr_transformers_name(const gr_family *family, const char *name) {
    bool is_inner = family == &gr_gpt2_family && !strstr(name, "lm_head");
    gr_name whole;
    snprintf(whole.text, sizeof whole.text, "%s%s", is_inner ? "transformer." : "", name);
    return whole;
}

static const char *const gguf_layers[][2] = {
    {"lm_head", "output"},
    // GPT-2
    {"wte", "token_embd"},
    {"wpe", "position_embd"},
    {"ln_1", "attn_norm"},
    {"attn.c_attn", "attn_qkv"},
    {"attn.c_proj", "attn_output"},
    {"ln_2", "ffn_norm"},
    {"mlp.c_fc", "ffn_up"},
    {"mlp.c_proj", "ffn_down"},
    {"ln_f", "output_norm"},
    // Llama and Qwen
    {"embed_tokens", "token_embd"},
    {"input_layernorm", "attn_norm"},
    {"q_proj", "attn_q"},
    {"k_proj", "attn_k"},
    {"v_proj", "attn_v"},
    {"q_norm", "attn_q_norm"},
    {"k_norm", "attn_k_norm"},
    {"o_proj", "attn_output"},
    {"post_attention_layernorm", "ffn_norm"},
    {"gate_proj", "ffn_gate"},
    {"up_proj", "ffn_up"},
    {"down_proj", "ffn_down"},
    {"model.norm", "output_norm"},
};

// "h.7.mlp.c_fc.bias" becomes "blk.7.ffn_up.bias".
gr_name gr_gguf_name(const char *name) {
    gr_name stored = {""};
    const char *digits = strpbrk(name, "0123456789");
    int block = digits && digits[-1] == '.' ? (int)strcspn(digits, ".") + 1 : 0;
    for (size_t i = 0; i < sizeof gguf_layers / sizeof *gguf_layers; i++)
        if (strstr(name, gguf_layers[i][0]))
            snprintf(stored.text, sizeof stored.text, "%s%.*s%s%s", block ? "blk." : "", block,
                     block ? digits : "", gguf_layers[i][1], strrchr(name, '.'));
    return stored;
}
