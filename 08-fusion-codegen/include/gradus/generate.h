// Text from a language model: continuing prompts, chatting, and scoring a text.
//
//     gr_generation_config config = gr_generation_config_of(model);
//     config.max_new_tokens = 20;
//     const gr_completion *completion = gr_generate(model, "The lighthouse keeper", &config);
//     if (completion)
//         puts(completion->text);
//
// All text is UTF-8. Failures go to the model's context, and every function takes NULL for what
// could not be made. common/docs/generation.md has the settings and the limits.
#pragma once

#include <gradus/language_model.h>

#include <stdbool.h>

// ---- Settings

// Text that is new: whole characters, of which none can still turn out to belong to a stop text.
typedef struct gr_text_piece {
    size_t row;       // the prompt's place in a batch
    size_t tokens;    // how many that row has generated
    const char *text; // ends in a zero byte but may hold others, and lasts until the call returns
    size_t length;
} gr_text_piece;

// Called after each token and between the chunks of a long prompt, so a piece may be empty. False
// ends the run, for all rows.
typedef bool gr_streamer(const gr_text_piece *piece, void *user);

enum { GR_MOST_EOS_TOKENS = 32, GR_MOST_STOP_STRINGS = 32 };

// The names and meanings are those of transformers' GenerationConfig. Start from
// gr_generation_config_of, which gives the values in brackets where the model has none.
typedef struct gr_generation_config {
    // The most tokens to add (−1). Below 0, max_length decides, which counts the prompt too (0).
    // If that is 0, a text gets 50 tokens and a reply in a chat 2048.
    int64_t max_new_tokens, max_length;
    int64_t min_new_tokens, min_length; // no end token is chosen before both are reached (0)
    double max_time;                    // in seconds, or 0 for no limit (0)

    // What changes the logits, in this order. The first two also look at the prompt.
    double repetition_penalty;    // weakens each token that has occurred (1)
    int64_t no_repeat_ngram_size; // no run of so many tokens occurs twice; 0 allows all (0)
    bool do_sample;               // false takes the likeliest token, and ends this list (true)
    double temperature;           // divides the logits; 0 takes the likeliest token too (0.8)
    int64_t top_k;                // keeps so many tokens; 0 keeps all (40)
    double top_p;                 // keeps the fewest whose probabilities add up to this (1)
    double min_p;                 // keeps those with this share of the largest probability (0)
    uint64_t seed;                // row r of a batch draws as a single prompt would with seed + r

    int32_t bos_token_id; // what an empty prompt starts from, or −1
    size_t eos_count;     // with 0, no token ends the text
    int32_t eos_token_ids[GR_MOST_EOS_TOKENS];
    size_t stop_count; // the text ends before the first of these to be completed
    const char *stop_strings[GR_MOST_STOP_STRINGS];

    gr_streamer *streamer; // or NULL
    void *user;            // which it is given
} gr_generation_config;

// The settings in the model's generation_config.json. One that Gradus does not implement is a
// failure that names it. Wherever a `config` below is NULL, it stands for these.
GR_API gr_generation_config gr_generation_config_of(const gr_language_model *model);

// ---- Continuing a prompt

typedef enum gr_finish_reason {
    GR_FINISH_EOS = 1,       // an end token, which is the last of `ids` and no part of `text`
    GR_FINISH_STOP = 2,      // a stop text, which is no part of `text`
    GR_FINISH_LENGTH = 3,    // max_new_tokens, max_length or max_time
    GR_FINISH_CONTEXT = 4,   // a chat's reply has filled the model's context
    GR_FINISH_CANCELLED = 5, // by the streamer
} gr_finish_reason;

typedef struct gr_completion {
    const int32_t *prompt_ids, *ids; // `ids` and `text` are the new ones alone
    size_t prompt_count, count;
    const char *text; // ends in a zero byte but may hold others
    size_t length;
    gr_finish_reason finish_reason;
    size_t cached_count;    // in a chat: the prompt's first tokens, which the cache held already
    size_t forgotten_count; // in a chat: the oldest messages, which have now been dropped
    // By the wall clock: until the first token was chosen, and from then until the last was.
    double prompt_seconds, decode_seconds;
} gr_completion;

// The result lasts until the model's next call of these three, or its end. NULL after a failure.
// A prompt must fit in the model's context. When the text has filled that, it goes on from the
// last half.
GR_API const gr_completion *gr_generate(gr_language_model *model, const char *prompt,
                                        const gr_generation_config *config);

// Continues `count` prompts of any lengths at once, reading each weight once for all of them, and
// returns a completion for each.
GR_API const gr_completion *gr_generate_batch(gr_language_model *model, const char *const *texts,
                                              size_t count, const gr_generation_config *config);

// The same from tokens: ids[r] has lengths[r] of them.
GR_API const gr_completion *gr_generate_from_ids(gr_language_model *model,
                                                 const int32_t *const *ids, const size_t *lengths,
                                                 size_t count, const gr_generation_config *config);

// ---- Chat

// A conversation, laid out by the model's own template, and the cache of what the model has read
// of it. So the weights must not change while it lasts. It ends with the model at the latest.
typedef struct gr_chat gr_chat;

// `config` is copied, but not its stop texts. Fails if the model has no chat template.
GR_API gr_chat *gr_chat_create(gr_language_model *model, const gr_generation_config *config);
GR_API void gr_chat_destroy(gr_chat *chat);

// Adds a message and asks for no reply. `role` is one that the template knows, such as "system",
// "user" or "assistant". The content stays text: what spells a special token does not become one.
GR_API gr_status gr_chat_add(gr_chat *chat, const char *role, const char *content);

// Adds `message` as the user's, unless it is NULL, and then the model's reply, which lasts until
// the next. If the context has too little room for a reply, the oldest exchanges are dropped; the
// system's message stays. After a failure the conversation is as it was before the call.
GR_API const gr_completion *gr_chat_reply(gr_chat *chat, const char *message);

// ---- Scoring

// Told how many tokens have been scored. False ends the run, and the rest stays unwritten.
typedef bool gr_score_progress(size_t done, void *user);

// Sets logprobs[i] to the logarithm of the probability of ids[i + 1] after those before it, for
// each i below count − 1. The model sees up to `window` tokens, and the cache is as long: at most
// its context, and for 0 the smaller of that and 4,096. A full window moves on by half its length,
// so each later token has at least that much before it. `progress` may be NULL.
GR_API gr_status gr_score(const gr_language_model *model, const int32_t *ids, size_t count,
                          int64_t window, float *logprobs, gr_score_progress *progress, void *user);
