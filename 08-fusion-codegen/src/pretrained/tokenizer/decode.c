// Ids to text, one token at a time. Decoding a whole list is a stream that runs to its end.
#include "pretrained/tokenizer/state.h"

#include "base/alloc.h"
#include "base/text.h"
#include "pretrained/tokenizer/unicode.h"
#include "tensor/call.h"

#include <stdlib.h>
#include <string.h>

struct gr_decode_stream {
    gr_owned owned;
    gr_tokenizer *tokenizer;
    bool skips_special;
    bool has_begun;        // a token has come before
    int64_t left_to_strip; // from the text's start
    gr_string_buffer held; // bytes that are not yet known to be characters
    gr_string_buffer text, rooms[GR_MOST_TEXT_STEPS];
};

static void start_text(gr_decode_stream *self) {
    self->has_begun = false;
    self->left_to_strip = self->tokenizer->pipeline.strip_count;
}

static bool is_text(const gr_string_buffer *bytes, size_t from) {
    size_t length = 1;
    for (size_t at = from; length && at < bytes->size; at += length)
        length = gr_character_length(bytes->text + at);
    return length > 0;
}

// ---- A byte-level vocabulary

// How many of the bytes could be the start of a character, if the right ones followed.
static size_t hopeful_length(const char *bytes, size_t count) {
    size_t length = count < 3 ? count : 3;
    for (; length > 0; length--) {
        char low[] = "\x80\x80\x80\x80", high[] = "\xBF\xBF\xBF\xBF";
        if (gr_character_length(memcpy(low, bytes, length)) > length ||
            gr_character_length(memcpy(high, bytes, length)) > length)
            break;
    }
    return length;
}

// Moves the whole characters to the text, with U+FFFD for what can never become one.
static void release_characters(gr_decode_stream *self, bool at_end) {
    gr_string_buffer *held = &self->held;
    size_t at = 0;
    while (at < held->size) {
        size_t length = gr_character_length(held->text + at);
        size_t hopeful = length ? 0 : hopeful_length(held->text + at, held->size - at);
        if (at + hopeful == held->size && !at_end)
            break;
        gr_string_append(&self->text, length ? held->text + at : GR_REPLACEMENT_CHARACTER,
                         length ? length : 3);
        at += length ? length : hopeful ? hopeful : 1;
    }
    if (at)
        memmove(held->text, held->text + at, (held->size -= at) + 1);
}

// A spelling with any other character than the bytes' letters is plain text. So is a word like
// "café" that was added to the vocabulary, although its é could also be the letter of a byte.
static void hold_bytes(gr_decode_stream *self, const gr_token *token, gr_text_piece spelling) {
    gr_string_buffer *held = &self->held;
    size_t start = held->size;
    int byte = 0;
    for (size_t at = 0; byte >= 0 && at < spelling.length;) {
        byte = gr_byte_of_letter(gr_next_character(spelling.text, &at));
        gr_string_append(held, &(unsigned char){(unsigned char)byte}, 1);
    }
    bool is_added_word = token->added && !token->is_merged && held->size > start + 1;
    if (byte < 0 || (is_added_word && !is_text(held, start))) {
        held->size = start;
        gr_string_append(held, spelling.text, spelling.length);
    }
}

// ---- Tokens of single bytes, such as "<0x0A>". A run of them is all text, or all replaced.

static int byte_of(gr_text_piece spelling) {
    bool is_byte = spelling.length == 6 && strncmp(spelling.text, "<0x", 3) == 0 &&
                   strspn(spelling.text + 3, "0123456789ABCDEFabcdef") == 2 &&
                   spelling.text[5] == '>';
    return is_byte ? (int)strtol(spelling.text + 3, NULL, 16) : -1;
}

static void release_run(gr_decode_stream *self) {
    if (is_text(&self->held, 0))
        gr_string_append(&self->text, self->held.text, self->held.size);
    else
        for (size_t i = 0; i < self->held.size; i++)
            gr_string_append(&self->text, GR_REPLACEMENT_CHARACTER, 3);
    self->held.size = 0;
}

// ---- Either kind

static void add_spelling(gr_decode_stream *self, const gr_token *token, gr_text_piece spelling) {
    const gr_pipeline *pipeline = &self->tokenizer->pipeline;
    int byte = pipeline->spelling == GR_SPELT_WITH_FALLBACK ? byte_of(spelling) : -1;
    if (pipeline->spelling == GR_SPELT_IN_LETTERS) {
        hold_bytes(self, token, spelling);
        release_characters(self, false);
    } else if (byte >= 0) {
        gr_string_append(&self->held, &(unsigned char){(unsigned char)byte}, 1);
    } else {
        release_run(self);
        gr_string_append(&self->text, " ", pipeline->joins_by_spaces && self->has_begun);
        gr_string_append(&self->text, spelling.text, spelling.length);
    }
}

static void add_token(gr_decode_stream *self, int32_t id) {
    const gr_tokenizer *tokenizer = self->tokenizer;
    const char *spelling = gr_tokenizer_id_to_token(tokenizer, id);
    if (!spelling)
        return;
    const gr_token *token = &tokenizer->vocabulary.tokens[id];
    const gr_added_token *added = token->added ? &tokenizer->added[token->added - 1] : NULL;
    if (added && added->special && self->skips_special)
        return;
    spelling = added && added->normalized ? added->normal_form : spelling;
    gr_text_piece piece = {spelling, strlen(spelling), !self->has_begun};
    gr_text_budget budget = gr_text_budget_for(piece.length, tokenizer->error);
    const gr_text_steps *steps = &tokenizer->pipeline.decoder;
    if (gr_text_rewrite(steps->items, steps->count, &piece, self->rooms, &budget))
        add_spelling(self, token, piece);
    self->has_begun = true;
}

static void strip_start(gr_decode_stream *self) {
    const char *stripped = self->tokenizer->pipeline.stripped;
    gr_string_buffer *text = &self->text;
    size_t at = 0;
    while (self->left_to_strip > 0 && at < text->size) {
        bool is_there = strncmp(text->text + at, stripped, strlen(stripped)) == 0;
        at += is_there ? strlen(stripped) : 0;
        self->left_to_strip = is_there ? self->left_to_strip - 1 : 0;
    }
    if (at)
        memmove(text->text, text->text + at, (text->size -= at) + 1);
}

// The text of some more tokens, in the frame of the public function that `call` names.
static const char *advance(gr_decode_stream *self, gr_call call, const int32_t *ids, size_t count,
                           bool at_end, size_t *length) {
    gr_error *error = self->tokenizer->error;
    if (!gr_enter(&call))
        return NULL;
    if (count > 0 && !ids)
        gr_fail(error, GR_INVALID, "the ids are NULL");
    gr_string_clear(&self->text);
    for (size_t i = 0; ids && i < count && error->status == GR_OK; i++)
        add_token(self, ids[i]);
    if (at_end && self->tokenizer->pipeline.spelling == GR_SPELT_IN_LETTERS)
        release_characters(self, true);
    else if (at_end)
        release_run(self);
    strip_start(self);
    if (at_end)
        start_text(self);
    gr_string_ok(&self->held, error);
    gr_string_ok(&self->text, error);
    if (gr_leave_status(&call) != GR_OK)
        return NULL;
    if (length)
        *length = self->text.size;
    return self->text.text;
}

static void free_buffers(gr_decode_stream *self) {
    gr_string_free(&self->held);
    for (size_t i = 0; i < GR_MOST_TEXT_STEPS; i++)
        gr_string_free(&self->rooms[i]);
}

const char *gr_tokenizer_decode(gr_tokenizer *tokenizer, const int32_t *ids, size_t count,
                                bool skip_special_tokens, size_t *length) {
    if (length)
        *length = 0;
    if (!tokenizer)
        return NULL;
    gr_decode_stream stream = {
        .tokenizer = tokenizer, .skips_special = skip_special_tokens, .text = tokenizer->text};
    start_text(&stream);
    const char *text = advance(&stream, GR_CALL_ON(tokenizer->context), ids, count, true, length);
    tokenizer->text = stream.text;
    free_buffers(&stream);
    return text;
}

// ---- Streams

static void destroy_stream(gr_owned *owned) {
    gr_decode_stream *self = (gr_decode_stream *)owned;
    free_buffers(self);
    gr_string_free(&self->text);
    gr_free(self);
}

gr_decode_stream *gr_decode_stream_create(gr_tokenizer *tokenizer, bool skip_special_tokens) {
    gr_call call = GR_CALL_ON(tokenizer ? tokenizer->context : NULL);
    if (!tokenizer || !gr_enter(&call))
        return NULL;
    gr_decode_stream *self = gr_alloc(1, sizeof *self);
    if (self) {
        *self = (gr_decode_stream){.tokenizer = tokenizer, .skips_special = skip_special_tokens};
        start_text(self);
        gr_own(&tokenizer->streams, &self->owned, destroy_stream);
    } else {
        gr_no_memory(tokenizer->error);
    }
    gr_leave(&call, NULL);
    return self;
}

void gr_decode_stream_destroy(gr_decode_stream *stream) {
    if (stream)
        gr_destroy_in(stream->tokenizer->context, &stream->owned);
}

void gr_decode_stream_continue(gr_decode_stream *stream) {
    if (!stream)
        return;
    stream->has_begun = true;
    stream->left_to_strip = 0;
}

const char *gr_decode_stream_step(gr_decode_stream *stream, int32_t id, size_t *length) {
    if (length)
        *length = 0;
    return stream ? advance(stream, GR_CALL_ON(stream->tokenizer->context), &id, 1, false, length)
                  : NULL;
}

const char *gr_decode_stream_finish(gr_decode_stream *stream, size_t *length) {
    if (length)
        *length = 0;
    return stream ? advance(stream, GR_CALL_ON(stream->tokenizer->context), NULL, 0, true, length)
                  : NULL;
}
