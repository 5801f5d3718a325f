// What the reader and the writer of a GGUF file's tokenizer share.
#pragma once

#define GR_GGML "tokenizer.ggml."
#define GR_TEMPLATE_KEY "tokenizer.chat_template"

typedef enum gr_gguf_token_type {
    GR_TOKEN_NORMAL = 1,
    GR_TOKEN_UNKNOWN,
    GR_TOKEN_CONTROL,      // added, and special
    GR_TOKEN_USER_DEFINED, // added
    GR_TOKEN_UNUSED,       // pads the list to the model's size
    GR_TOKEN_BYTE,
} gr_gguf_token_type;

typedef struct gr_gguf_role {
    const char *role, *key;
} gr_gguf_role;

extern const gr_gguf_role gr_gguf_roles[]; // the last has no role
