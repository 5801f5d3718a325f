// Runs the steps.
#include "pretrained/tokenizer/steps.h"

#include "pretrained/tokenizer/unicode.h"

#include <string.h>

// ---- Rewriting

static void replace(const gr_text_step *step, gr_text_piece *piece, gr_string_buffer *out,
                    gr_text_budget *budget) {
    gr_search search = {.pattern = step->pattern, .text = piece->text, .length = piece->length};
    size_t done = 0;
    while ((int64_t)out->size <= budget->bytes && gr_search_next(&search, budget)) {
        gr_string_append(out, piece->text + done, search.start - done);
        gr_string_append(out, step->text, strlen(step->text));
        done = search.end;
        // The tokenizers library takes a replacement to stand where the match's last character did.
        size_t first_end = 0;
        gr_next_character(piece->text, &first_end);
        if (search.start == 0 && search.end > (*step->text ? first_end : 0))
            piece->is_first = false;
    }
    gr_string_append(out, piece->text + done, piece->length - done);
}

static bool has_nothing_to_do(const gr_text_step *step, gr_text_piece piece) {
    if (piece.length == 0 || (step->only_first && !piece.is_first))
        return true;
    return step->unless_present && piece.length >= strlen(step->text) &&
           memcmp(piece.text, step->text, strlen(step->text)) == 0;
}

static bool rewrite(const gr_text_step *step, gr_text_piece *piece, gr_string_buffer *out,
                    gr_text_budget *budget) {
    gr_string_clear(out);
    if (step->kind == GR_TEXT_NORMAL_FORM) {
        gr_append_normal_form(out, piece->text, piece->length, step->form);
    } else if (step->kind == GR_TEXT_LOWER_CASE) {
        gr_append_lower_case(out, piece->text, piece->length);
    } else if (step->kind == GR_TEXT_REPLACE) {
        replace(step, piece, out, budget);
    } else if (step->kind == GR_TEXT_PREFIX) {
        gr_string_append(out, step->text, strlen(step->text));
        gr_string_append(out, piece->text, piece->length);
    } else {
        for (size_t i = 0; i < piece->length; i++)
            gr_append_character(out, gr_letter_of_byte((unsigned char)piece->text[i]));
    }
    piece->text = out->text;
    piece->length = out->size;
    budget->bytes -= (int64_t)out->size;
    if (budget->bytes < 0)
        return gr_fail(budget->error, GR_UNSUPPORTED,
                       "the tokenizer's steps write more than the limit of %d bytes for each byte "
                       "of this text",
                       GR_GROWTH);
    return gr_string_ok(out, budget->error) && budget->error->status == GR_OK;
}

bool gr_text_rewrite(const gr_text_step *steps, size_t count, gr_text_piece *piece,
                     gr_string_buffer *rooms, gr_text_budget *budget) {
    for (size_t i = 0; i < count; i++)
        if (!has_nothing_to_do(&steps[i], *piece) && !rewrite(&steps[i], piece, &rooms[i], budget))
            return false;
    return true;
}

// ---- Splitting. A piece is a row of spans: the matches, and what lies between them.

typedef struct splitter {
    const gr_text_step *step;
    gr_text_piece piece;
    bool (*take)(void *state, gr_text_piece part);
    void *state;
    size_t start, end; // of the part that the next span may join
    bool ends_in_match;
} splitter;

static bool joins(gr_split_behavior behavior, bool after_match, bool is_match) {
    return (behavior == GR_SPLIT_CONTIGUOUS && after_match == is_match) ||
           (behavior == GR_SPLIT_MERGED_WITH_PREVIOUS && !after_match && is_match) ||
           (behavior == GR_SPLIT_MERGED_WITH_NEXT && after_match && !is_match);
}

static bool end_part(splitter *s) {
    bool is_kept =
        s->start < s->end && !(s->step->behavior == GR_SPLIT_REMOVED && s->ends_in_match);
    gr_text_piece part = gr_text_part(s->piece, s->start, s->end);
    s->start = s->end;
    return !is_kept || s->take(s->state, part);
}

static bool add_span(splitter *s, size_t end, bool is_match) {
    is_match ^= s->step->invert;
    bool ok = joins(s->step->behavior, s->ends_in_match, is_match) || end_part(s);
    s->end = end;
    s->ends_in_match = is_match;
    return ok;
}

bool gr_text_split(const gr_text_step *step, gr_text_piece piece, gr_text_budget *budget,
                   bool (*take)(void *state, gr_text_piece part), void *state) {
    splitter s = {.step = step, .piece = piece, .take = take, .state = state};
    gr_search search = {.pattern = step->pattern, .text = piece.text, .length = piece.length};
    while (gr_search_next(&search, budget))
        if ((search.start > s.end && !add_span(&s, search.start, false)) ||
            !add_span(&s, search.end, true))
            return false;
    return budget->error->status == GR_OK &&
           (s.end == piece.length || add_span(&s, piece.length, false)) && end_part(&s);
}

bool gr_text_step_equal(const gr_text_step *a, const gr_text_step *b) {
    return a->kind == b->kind && gr_pattern_equal(a->pattern, b->pattern) &&
           strcmp(a->text ? a->text : "", b->text ? b->text : "") == 0 && a->form == b->form &&
           a->behavior == b->behavior && a->invert == b->invert &&
           a->unless_present == b->unless_present && a->only_first == b->only_first;
}
