// What the tests of generation share. They run in a scratch folder, beside `samples`.
#pragma once

#include "../program/program.h"

#include <gradus/generate.h>
#include <gradus/tokenizer.h>

// The fused device, which is open in each of these tests, and must end with no failure.
extern gr_context *context;
#define MODEL_TEST(name) TEST_WITH(name, open_context, close_context)
int open_context(void **state);
int close_context(void **state);

// Draws exactly so many tokens. A draw depends on every logit, so a wrong cache soon shows.
gr_generation_config endless(const gr_language_model *model, int64_t tokens);

// Copies a model of the samples to the folder `changed`, and writes one file there.
void copy_model(const char *sample, const char *file, const char *text);

const gr_completion *checked(const gr_completion *completion);
void assert_same_tokens(const gr_completion *got, const gr_completion *expected);

// The result is NULL, and the context's failure, which is then cleared, says `part`.
void assert_refusal(const void *result, const char *part);
