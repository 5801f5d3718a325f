// A model's settings, between the decoder's configuration and the files that state them.
// A failure names the setting, and leaves the file's name to the caller.
#pragma once

#include "pretrained/family.h"
#include "pretrained/folder/settings.h"

#include <gradus/file.h>
#include <gradus/tokenizer.h>

enum { GR_MOST_LAYERS = 1000, GR_LONGEST_CONTEXT = 1 << 24, GR_LARGEST_HEAD = 4096 };

// ---- config.c

// Reads config.json's object, and returns the family or NULL.
const gr_family *gr_read_config(const json_t *settings, gr_gpt_config *config, gr_error *error);

// ---- rope_settings.c

// The part of that which is RoPE's, once `config` has its context.
void gr_read_rope(const json_t *settings, gr_gpt_config *config, gr_error *error);

// What Llama 3's scaling divides the frequency of a pair by.
double gr_llama3_divisor(const gr_gpt_config *config, int64_t pair);

// The rope_scaling that gives config->rope.divisors, for json_decref. Fails if there is none.
json_t *gr_scaling_of_divisors(const gr_gpt_config *config, gr_error *error);

// ---- gguf_config.c

// The config.json that a GGUF file's keys and tensors stand for, for json_decref.
json_t *gr_settings_of_gguf(const gr_file *file, gr_error *error);

// A value that is no array. Any other becomes a text that says what it is.
json_t *gr_json_of_metadata(const gr_metadata *value);

// ---- gguf_generation.c

struct gr_gguf_writer;

// The same for generation_config.json, and the reverse.
json_t *gr_generation_of_gguf(const gr_file *file, const gr_tokenizer *tokenizer, gr_error *error);
void gr_write_gguf_generation(const json_t *generation, const gr_tokenizer *tokenizer,
                              struct gr_gguf_writer *writer);
