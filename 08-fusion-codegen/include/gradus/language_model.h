// Pretrained language models: GPT-2, Llama 2 and 3, Qwen2 and Qwen3.
//
//     gr_language_model *model = gr_language_model_open(context, "SmolLM2-135M-Instruct");
//     gr_tensor *logits = gr_gpt_decode(gr_language_model_gpt(model), tokens, NULL);
//
// Failures go to the context, and name the file and the setting or tensor. Every function takes
// NULL for a model that did not open. common/docs/models.md lists the files and their settings.
#pragma once

#include <gradus/gpt.h>
#include <gradus/tokenizer.h>

typedef struct gr_language_model gr_language_model;

// `path` is a Hugging Face folder or a GGUF file. Matrices in half precision or quantized stay so,
// and are frozen. On the CPU they are mapped, so the files must not be written to meanwhile.
GR_API gr_language_model *gr_language_model_open(gr_context *context, const char *path);

// The same with every weight in f32, and none frozen.
GR_API gr_language_model *gr_language_model_open_trainable(gr_context *context, const char *path);

// Ends the model, its module and its tokenizer. gr_close does it too.
GR_API void gr_language_model_close(gr_language_model *model);

// The model owns these. Its parameters have the names that transformers gives them. If the config
// says rope.interleaved, as for a llama GGUF file, the rows of Q and K are in that file's order.
GR_API gr_module *gr_language_model_module(const gr_language_model *model);
GR_API gr_gpt *gr_language_model_gpt(const gr_language_model *model);
GR_API const gr_gpt_config *gr_language_model_config(const gr_language_model *model);
GR_API gr_tokenizer *gr_language_model_tokenizer(const gr_language_model *model);

// Applies the LoRA adapter that `folder` holds in PEFT's layout. A model takes one. After a failure
// the model is fit only to be closed.
GR_API gr_status gr_language_model_load_adapter(gr_language_model *model, const char *folder);

// ---- Writing. Each file is replaced whole or not at all, and a folder is made if need be.

// The adapters that gr_lora_attach gave the module, in PEFT's layout.
GR_API gr_status gr_language_model_save_adapter(const gr_language_model *model, const char *folder);

// A Hugging Face folder: the weights in f32 with any adapter merged in, and every setting and other
// file of the model that was opened.
GR_API gr_status gr_language_model_save(const gr_language_model *model, const char *folder);

// A GGUF file for llama.cpp, with any adapter merged in. `type` is "f16", "q8_0" or "q4_0". A
// matrix that was fine-tuned from that very type gets a finer one, since its update would round
// away. `finer` is told the number of those, unless it is NULL.
GR_API gr_status gr_language_model_save_gguf(const gr_language_model *model, const char *path,
                                             const char *type, size_t *finer);
