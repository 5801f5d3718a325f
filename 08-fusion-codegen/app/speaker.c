// The options override the model's own settings, and the text goes out as it is made.
#include "app/speaker.h"

#include "app/language.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

// ---- Output

// A model may write anything, and a terminal takes control characters for commands.
static void print_text(const char *text, size_t length) {
    if (!isatty(STDOUT_FILENO))
        fwrite(text, 1, length, stdout);
    else
        for (size_t at = 0, size; at < length; at += size) {
            size = text[at] == '\n' || text[at] == '\t' ? 1 : gr_printable_length(text + at);
            if (size)
                fwrite(text + at, 1, size, stdout);
            else if (text[at] != '\r')
                putchar('?');
            size = size ? size : gr_character_length(text + at);
        }
    fflush(stdout);
}

// The prompt waits until the library has accepted it, so that a failure prints no result.
static void print_echo(speaker *self) {
    if (self->echo)
        print_text(self->echo, strlen(self->echo));
    self->echo = NULL;
}

static bool take_piece(const gr_text_piece *piece, void *user) {
    speaker *self = user;
    if (!self->s->chosen.json) {
        print_echo(self);
        print_text(piece->text, piece->length);
    } else if (self->progress.total > 0) { // otherwise the text itself shows it
        gr_progress_update(&self->progress, (int64_t)piece->tokens);
    }
    return !ferror(stdout) && !(self->must_stop && *self->must_stop);
}

static double rate(size_t tokens, double seconds) {
    return seconds > 0 ? (double)tokens / seconds : 0;
}

// The first token comes with the prompt's logits, so it is no step of decoding.
static json_t *json_of_completion(const gr_completion *c) {
    static const char *const reasons[] = {[GR_FINISH_EOS] = "eos",
                                          [GR_FINISH_STOP] = "stop",
                                          [GR_FINISH_LENGTH] = "length",
                                          [GR_FINISH_CONTEXT] = "context",
                                          [GR_FINISH_CANCELLED] = "cancelled"};
    // clang-format off
    return json_pack("{so so ss% ss sI sf sf sf}",
        "prompt_ids", json_of_ids(c->prompt_ids, c->prompt_count),
        "ids", json_of_ids(c->ids, c->count),
        "text", c->text, c->length,
        "finish_reason", reasons[c->finish_reason],
        "cached_tokens", (json_int_t)c->cached_count,
        "tokens_per_second", rate(c->count, c->prompt_seconds + c->decode_seconds),
        "prompt_tokens_per_second", rate(c->prompt_count - c->cached_count, c->prompt_seconds),
        "decode_tokens_per_second", rate(c->count - 1, c->decode_seconds));
    // clang-format on
}

static void mention_limits(const speaker *self, const gr_completion *c) {
    if (c->forgotten_count > 0)
        say(self->s, "the context was full, so the oldest %zu messages have been forgotten",
            c->forgotten_count);
    if (c->finish_reason == GR_FINISH_CONTEXT)
        say(self->s, "the reply has filled the model's context");
    if (c->finish_reason == GR_FINISH_LENGTH && self->chat && self->s->chosen.tokens == NOT_GIVEN)
        say(self->s, "the reply was cut after %zu tokens; --tokens allows more", c->count);
}

const gr_completion *speak(speaker *self, const char *prompt) {
    self->echo = self->chat ? NULL : prompt;
    self->progress = gr_progress_start(stderr, "generating", self->config.max_new_tokens, "tokens");
    const gr_completion *completion = self->chat ? gr_chat_reply(self->chat, prompt)
                                                 : gr_generate(self->model, prompt, &self->config);
    gr_progress_finish(&self->progress);
    if (!completion)
        return NULL;
    if (self->s->chosen.json) {
        print_json(self->s, json_of_completion(completion));
    } else {
        print_echo(self);
        putchar('\n');
    }
    fflush(stdout);
    mention_limits(self, completion);
    return completion;
}

// ---- Options

static bool is_text(const char *text) {
    return !text || !text[gr_valid_length(text)];
}

static bool check_options(session *s, bool chats) {
    const options *chosen = &s->chosen;
    if (!is_text(chosen->prompt))
        return misuse(s, "--prompt is not UTF-8 text");
    if (!is_text(chosen->system))
        return misuse(s, "--system is not UTF-8 text");
    for (int i = 0; i < chosen->stops.count; i++)
        if (!is_text(chosen->stops.items[i]))
            return misuse(s, "--stop is not UTF-8 text");
    if (chosen->top_p > 1)
        return misuse(s, "--top-p is a probability, so at most 1");
    if (chosen->min_p > 1)
        return misuse(s, "--min-p is a share, so at most 1");
    return chats || !chosen->system || misuse(s, "--system is a part of a chat; add --chat");
}

// Returns whether it was given.
static bool override(double *setting, double option) {
    if (option != NOT_GIVEN)
        *setting = option;
    return option != NOT_GIVEN;
}

static void apply_options(const options *chosen, gr_generation_config *config) {
    config->max_new_tokens = given_or(chosen->tokens, config->max_new_tokens);
    override(&config->repetition_penalty, chosen->repetition_penalty);
    // An option about the draw asks for one, even of a model that takes the likeliest by itself.
    config->top_k = given_or(chosen->top_k, config->top_k);
    config->do_sample |= chosen->top_k != NOT_GIVEN;
    config->do_sample |= override(&config->temperature, chosen->temperature);
    config->do_sample |= override(&config->top_p, chosen->top_p);
    config->do_sample |= override(&config->min_p, chosen->min_p);
    config->seed = (uint64_t)chosen->seed;
    if (chosen->stops.count > 0)
        config->stop_count = (size_t)chosen->stops.count;
    for (int i = 0; i < chosen->stops.count; i++)
        config->stop_strings[i] = chosen->stops.items[i];
}

bool open_speaker(speaker *self, bool chats) {
    session *s = self->s;
    if (!check_options(s, chats))
        return false;
    self->model = open_language_model(s, NULL);
    self->config = gr_generation_config_of(self->model);
    apply_options(&s->chosen, &self->config);
    self->config.streamer = take_piece;
    self->config.user = self;
    if (chats)
        self->chat = gr_chat_create(self->model, &self->config);
    if (s->chosen.system)
        gr_chat_add(self->chat, "system", s->chosen.system);
    return gr_synchronize(s->context) == GR_OK; // so that no rate includes the loading
}
