// GPT-2 as other programs store it. Failures go to the context.
#pragma once

#include "nn/module.h"
#include "pretrained/tokenizer.h"

#include <gradus/language_model.h>

struct gr_language_model {
    gr_owned owned;
    gr_context *context;
    gr_module *module;
    gr_gpt *gpt;
    const gr_gpt_config *config;
    gr_tokenizer *tokenizer;
    char *path; // as it was given
    // generation_config.json's object or, if there is none, what config.json or a GGUF's metadata
    // say about generation, under transformers' names. Never NULL, and not checked.
    json_t *generation;
    const char *generation_source; // the name of the file that it came from, for messages
};

// Starts zeroed. Close it even if opening fails.
typedef struct gr_gpt2 {
    gr_module *module;
    gr_gpt *gpt;
    gr_tokenizer tokenizer;
    int64_t vocabulary, context, width, heads, layers;
    int32_t end_of_text; // or −1
    // What quantizing may have changed a weight by, as a share of its block's largest.
    double rounding;
} gr_gpt2;

// open.c. `path` is a Hugging Face folder or a GGUF file.
bool gr_gpt2_open(gr_gpt2 *model, gr_context *context, const char *path);
void gr_gpt2_close(gr_gpt2 *model);

// hugging_face.c and gguf_model.c
bool gr_gpt2_from_folder(gr_gpt2 *model, const char *folder);
bool gr_gpt2_save(const gr_gpt2 *model, const char *folder); // which exists
bool gr_gpt2_from_gguf(gr_gpt2 *model, const char *path);

// For those two, in model.c: makes the network once its sizes are known, and if `stored`, the
// number of weights in the files, could fill it.
bool gr_gpt2_build(gr_gpt2 *model, double stored);
double gr_count_stored(const gr_file *file);

// Saves, for PyTorch, what `choose` gives for each parameter unless that is NULL, with `prefix`
// before its name. `fingerprint` may be NULL.
bool gr_save_renamed(const gr_module *module, const char *path, const char *prefix,
                     gr_tensor *(*choose)(const gr_module *module, size_t number),
                     const char *fingerprint);
#define GR_MODEL_PREFIX "transformer."
#define GR_ADAPTER_PREFIX "base_model.model." GR_MODEL_PREFIX

// A copy of an f32 tensor's elements, for gr_free. NULL after a failure.
float *gr_read_floats(gr_tensor *tensor);

// adapter.c: LoRA in PEFT's layout. Loading merges the adapter into the weights.
bool gr_gpt2_load_adapter(gr_gpt2 *model, const char *folder);

typedef struct gr_adapter {
    const char *base, *target; // the model's path, and the layers' name
    int64_t rank;
    double alpha;
} gr_adapter;

bool gr_gpt2_save_adapter(const gr_gpt2 *model, gr_adapter adapter, const char *folder);

// fingerprint.c: what tells the weights that an adapter was trained on from any others, however
// they are stored. For both, the adapter is attached and not merged.
#define GR_FINGERPRINT_KEY "gradus.adapter"
char *gr_gpt2_fingerprint(const gr_gpt2 *model); // for free; NULL after a failure
// A `text` of NULL passes. A refusal names `owner`, the file or folder that it is from.
bool gr_gpt2_check_fingerprint(const gr_gpt2 *model, const char *text, const char *owner);

// sampling.c. A temperature of 0 takes the likeliest, and a `top_k` of 0 leaves none out. `chance`
// is from [0, 1). Overwrites the logits. Returns −1 if one of them is not a number.
int32_t gr_sample(float *logits, int32_t count, double temperature, int64_t top_k, double chance);
