// What a pretrained model is made of, for the files that read and write one and for generation.
// Failures go to the model's context.
#pragma once

#include "nn/module.h"
#include "pretrained/family.h"
#include "pretrained/folder/files.h"

#include <gradus/file.h>
#include <gradus/language_model.h>

struct gr_language_model {
    gr_owned owned;
    gr_context *context;
    char *path; // as it was given
    bool is_gguf, is_trainable, has_adapter;

    const gr_family *family;
    json_t *settings; // config.json's object, or a GGUF's keys under transformers' names
    // generation_config.json's object or, if there is none, what config.json or a GGUF's metadata
    // say about generation, under transformers' names. Never NULL, and not checked.
    json_t *generation;
    const char *generation_source; // for messages

    gr_tokenizer *tokenizer;
    gr_module *module;
    gr_gpt *gpt;
    const gr_gpt_config *config; // the decoder's own
    // What quantizing may have changed a weight by, as a share of its block's largest.
    double rounding;
    json_t *histories; // NULL, or those of history.h by parameter

    gr_owned *parts;       // what <gradus/generate.h> has made, which ends before all the above
    gr_owned *completions; // its last results, which are among those
};

// ---- hugging_face.c and gguf_model.c. Each fills in a model that has its path.

bool gr_read_model_folder(gr_language_model *model);
bool gr_read_model_gguf(gr_language_model *model);

// ---- parameters.c. `number` is a parameter's place in the module.

// Whether the parameter's rows, or those of its adapter's B, are the ones that RoPE turns.
bool gr_is_turned(const char *name);

// transformers turns row i of a head with row i + head_size / 2, and a GGUF file of the llama
// architecture moves the two next to each other. This goes from one order to the other.
gr_tensor *gr_reorder_rows(gr_tensor *x, int64_t head_size, bool to_pairs);

// `x`, which is all or the first heads of the parameter `name`, with no gradient and with its rows
// in pairs or in transformers' order, whichever the model has.
gr_tensor *gr_in_row_order(const gr_language_model *model, const char *name, gr_tensor *x,
                           bool in_pairs);

// A parameter of the base with its adapter added, in that order. NULL for an adapter's own.
gr_tensor *gr_merged_parameter(const gr_language_model *model, size_t number, bool in_pairs);
bool gr_belongs_to_adapter(const char *name);

// Whether a Hugging Face folder holds the parameter as [in, out].
bool gr_is_stored_transposed(const char *name);

// Saves, for PyTorch, what `choose` gives for each parameter unless that is NULL, with `prefix`
// before transformers' name for it, and with its history. `fingerprint` may be NULL.
bool gr_save_parameters(const gr_language_model *model, const char *path, const char *prefix,
                        gr_tensor *(*choose)(const gr_language_model *model, size_t number),
                        const char *fingerprint);

// A copy of an f32 tensor's elements, for gr_free. NULL after a failure.
float *gr_read_floats(gr_tensor *tensor);

// The `rounding` of a stored type: 0 for one that is not quantized.
double gr_rounding_of(const char *type);

// Whether two matrices differ by no more than that share of each row's largest weight, besides
// what half precision would add.
bool gr_agree_to_rounding(gr_tensor *a, gr_tensor *b, double rounding);

// ---- save_folder.c

// What config.json will hold, for json_decref. NULL, and a failure, if it cannot describe the
// model.
json_t *gr_settings_to_save(const gr_language_model *model);

// ---- adapter.c

#define GR_ADAPTER_PREFIX "base_model.model."

// ---- fingerprint.c: what tells the weights that an adapter was trained on from any others,
// however they are stored. For both, the adapter is attached and not merged.

#define GR_FINGERPRINT_KEY "gradus.adapter"
char *gr_make_fingerprint(const gr_language_model *model); // for gr_free; NULL after a failure
// A `text` of NULL passes. A refusal names `owner`, the file or folder that it is from.
bool gr_check_fingerprint(const gr_language_model *model, const char *text, const char *owner);
