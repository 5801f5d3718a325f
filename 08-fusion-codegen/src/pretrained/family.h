// The families of models, and what each kind of file calls their tensors.
#pragma once

#include "nn/parts.h"

#include <gradus/gpt.h>

typedef struct gr_family {
    const char *name;       // config.json's model_type, and GGUF's general.architecture
    const char *class_name; // in transformers
    gr_gpt_family decoder;
    const char *token_table, *last_norm; // parameters
    const char *lora_targets[2];         // the layers that peft adapts unless told otherwise
    // What a config.json means by leaving a size out. A 0 follows from the other sizes.
    int64_t vocabulary, context, width, hidden, layers, heads, key_heads, head_size;
} gr_family;

extern const gr_family gr_gpt2_family, gr_llama_family, gr_qwen2_family, gr_qwen3_family;

#define GR_HEAD "lm_head.weight"

// Fails if there is none of that name, which may be NULL. `key` is the setting that gave it.
const gr_family *gr_family_named(const char *name, const char *key, gr_error *error);

// A parameter's or a layer's name in transformers' whole model.
gr_name gr_transformers_name(const gr_family *family, const char *name);

// A parameter's name in a GGUF file.
gr_name gr_gguf_name(const char *name);

// Whether `name` is `end`, or ends in a dot and `end`.
bool gr_name_ends_in(const char *name, const char *end);
