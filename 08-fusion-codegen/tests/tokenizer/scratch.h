// Each test writes a tokenizer's files into an empty folder, and opens them in a context of its
// own.
#pragma once

#include "base/testing.h"
#include "pretrained/folder/files.h"
#include "pretrained/tokenizer/tokenizer.h"

#define SCRATCH_TEST(name) TEST_WITH(name, enter_scratch, leave_scratch)
int enter_scratch(void **state);
int leave_scratch(void **state);

extern gr_context *context;
extern char folder[];

// In all JSON here, ' stands for ".
json_t *parse(const char *json);
void put_text(const char *name, const char *text);
void put_json(const char *name, const char *json);

// Writes the tiny GPT-2's tokenizer.json with those changes. It has 320 tokens: <|endoftext|> is 0.
void put_tiny(const char *changes);
#define SPLIT(regex)                                                                           \
    "{'pre_tokenizer': {'type': 'Split', 'behavior': 'Isolated', 'pattern': {'Regex': '" regex \
    "'}}}"

gr_tokenizer *open_folder(void);

// Tokens are compared as "[the][Ġsea]".
const char *spell(const gr_tokenizer *tokenizer, const int32_t *ids, size_t count);
const char *tokens_of(gr_tokenizer *tokenizer, const char *text); // with special tokens added

// The context must have failed with those words, and is cleared.
void assert_refused(const char *words);
