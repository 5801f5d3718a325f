// Text to token ids and back, as transformers' AutoTokenizer does it for the same files.
//
//     gr_tokenizer *tokenizer = gr_tokenizer_open(context, "smollm2");
//     size_t count;
//     const int32_t *ids = gr_tokenizer_encode(tokenizer, "Hello, sea", true, &count);
//     puts(gr_tokenizer_decode(tokenizer, ids, count, false, NULL));
//
// All text is UTF-8. Failures go to the context, and every function takes NULL for a tokenizer that
// did not open. common/docs/tokenizers.md has the settings and the limits.
#pragma once

#include <gradus/context.h>

#include <stdbool.h>

typedef struct gr_tokenizer gr_tokenizer;

// `path` is a Hugging Face folder or a GGUF file. Neither needs to hold weights.
GR_API gr_tokenizer *gr_tokenizer_open(gr_context *context, const char *path);

// Ends the tokenizer's streams too. gr_close does it for those that are left.
GR_API void gr_tokenizer_close(gr_tokenizer *tokenizer);

// ---- Tokens

// One more than the highest id.
GR_API int32_t gr_tokenizer_size(const gr_tokenizer *tokenizer);

// A token as the vocabulary spells it, such as "Ġsea". −1 and NULL if there is none.
GR_API int32_t gr_tokenizer_token_to_id(const gr_tokenizer *tokenizer, const char *token);
GR_API const char *gr_tokenizer_id_to_token(const gr_tokenizer *tokenizer, int32_t id);

// The token that has a role such as "bos_token", "eos_token" or "pad_token", or −1.
GR_API int32_t gr_tokenizer_special_id(const gr_tokenizer *tokenizer, const char *role);

// ---- Encoding. The ids last until the tokenizer encodes again. NULL after a failure.

// With `add_special_tokens` the ids get what the model expects around a text, such as Llama's
// token for the beginning. Text that spells a special token, like "<|im_end|>", becomes that token.
GR_API const int32_t *gr_tokenizer_encode(gr_tokenizer *tokenizer, const char *text,
                                          bool add_special_tokens, size_t *count);

// The same for text that is not trusted: what spells a special token stays ordinary text.
GR_API const int32_t *gr_tokenizer_encode_plain(gr_tokenizer *tokenizer, const char *text,
                                                bool add_special_tokens, size_t *count);

// ---- Decoding. An id that has no token gives no text, and bytes that are no character give
// U+FFFD. A text ends in a zero byte but may hold others, so `length`, unless NULL, gets its size.

// The text lasts until the tokenizer decodes again. NULL after a failure.
GR_API const char *gr_tokenizer_decode(gr_tokenizer *tokenizer, const int32_t *ids, size_t count,
                                       bool skip_special_tokens, size_t *length);

// Decodes tokens as they come. A token may end in the middle of a character, so a stream holds back
// what is not yet whole. All its pieces together are what gr_tokenizer_decode gives.
typedef struct gr_decode_stream gr_decode_stream;

GR_API gr_decode_stream *gr_decode_stream_create(gr_tokenizer *tokenizer, bool skip_special_tokens);
GR_API void gr_decode_stream_destroy(gr_decode_stream *stream);

// Some tokenizers drop the space before a text's first word. This says that the next token goes on
// from a prompt, and so keeps its space.
GR_API void gr_decode_stream_continue(gr_decode_stream *stream);

// The text that is new, which may be empty. It lasts until the stream's next call.
GR_API const char *gr_decode_stream_step(gr_decode_stream *stream, int32_t id, size_t *length);

// What was held back. The stream then starts a new text.
GR_API const char *gr_decode_stream_finish(gr_decode_stream *stream, size_t *length);
