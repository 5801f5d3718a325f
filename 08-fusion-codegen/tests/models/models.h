// What the tests of pretrained models share. common/peers/make_tiny_models.py writes the samples.
#pragma once

#include "../program/program.h"
#include "io/gguf_writer.h"

#include <gradus/language_model.h>

#define LLAMA "samples/tiny-llama"
#define LLAMA_GGUF "samples/tiny-llama.gguf"
#define LLAMA_ADAPTER "samples/tiny-llama-adapter"
#define GPT2 "samples/tiny-gpt2"

// Rounding a product's inputs to 8 bits moves these small models' log-probabilities by this much.
#define QUANTIZED 0.02

#define assert_shell(command) assert_int_equal(shell(command), 0)

// What transformers gives.
const json_t *known(const char *family, const char *key);

// The log-probabilities of samples/text.txt. `adapter` may be NULL. They last to the end.
json_t *scores_of_model(gr_language_model *model);
json_t *scores_of(const char *path, const char *adapter);
double sum_of(const json_t *numbers);

// Why the model, or else the adapter, is refused. It lasts until the next call.
const char *refusal_of(const char *path, const char *adapter);

// Copies a folder to `changed`, and sets the members of `patch` in one of its files. In `patch`,
// ' stands for ".
void change_json(const char *folder, const char *file, const char *patch);
json_t *parse(const char *text);

// Copies a safetensors file, without the tensor `dropped`, and with the tensor `added` made of
// `source` times `factor`. Either name may be NULL.
void change_tensors(const char *from, const char *to, const char *dropped, const char *added,
                    const char *source, double factor);

// Starts a copy of a GGUF file, without the keys and tensors that match the pattern `dropped`.
gr_gguf_writer copy_gguf(const char *path, const char *dropped);
// Saves it, and closes its context.
void finish_gguf(gr_gguf_writer *writer, const char *path);
