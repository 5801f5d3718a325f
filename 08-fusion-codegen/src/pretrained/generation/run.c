// The loop of generation: the prompts go through the model once, and then one token at a time.
#include "pretrained/generation/run.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "pretrained/generation/sampling.h"
#include "pretrained/generation/stops.h"

#include <inttypes.h>

enum { USUAL_TEXT = 50, USUAL_REPLY = 2048, NARROWEST_CHUNK = 16 };

gr_run *gr_run_create(gr_context *context, size_t count) {
    gr_completion *completions = gr_alloc(count, sizeof *completions);
    gr_run *run = completions ? gr_alloc(1, sizeof *run + count * sizeof(gr_row)) : NULL;
    if (!run) {
        gr_free(completions);
        return gr_out_of_memory(context);
    }
    run->count = count;
    run->completions = completions;
    return run;
}

void gr_run_destroy(gr_run *run) {
    if (!run)
        return;
    for (size_t r = 0; r < run->count; r++) {
        gr_free(run->rows[r].ids.items);
        gr_string_free(&run->rows[r].text);
    }
    gr_free(run->completions);
    gr_free(run);
}

typedef struct writer {
    gr_run *run;
    gr_run_kind kind;
    gr_stepper *stepper;
    const gr_generation_config *config;
    gr_error *error;
    int64_t context_length, vocabulary;
    double started;
    bool is_cancelled;
    int64_t chunk_width;
    int32_t *tokens; // [rows, chunk_width]
    int64_t *counts; // [rows]
    gr_candidate *candidates;
} writer;

static bool is_active(const writer *w, size_t r) {
    return !w->run->completions[r].finish_reason;
}

// The most tokens that any row may still add.
static int64_t steps_left(const writer *w) {
    int64_t most = 0;
    for (size_t r = 0; r < w->run->count; r++) {
        int64_t left = w->run->rows[r].limit - (int64_t)w->run->completions[r].count;
        most = is_active(w, r) && left > most ? left : most;
    }
    return most;
}

// ---- Text

// Hands the row's text up to `end` to the streamer, which is not called again once it has said no.
static void show(writer *w, size_t r, size_t end) {
    gr_row *row = &w->run->rows[r];
    gr_text_piece piece = {r, w->run->completions[r].count, row->text.text + row->shown,
                           end - row->shown};
    char next = row->text.text[end];
    row->text.text[end] = 0;
    if (w->config->streamer && !w->is_cancelled)
        w->is_cancelled = !w->config->streamer(&piece, w->config->user);
    row->text.text[end] = next;
    row->shown = end;
}

// Adds the text of the token `id`, unless that is −1. A `reason` other than 0 ends the row.
static bool add_text(writer *w, size_t r, int32_t id, gr_finish_reason reason) {
    gr_row *row = &w->run->rows[r];
    size_t searched = row->text.size, length;
    const char *piece = id >= 0 ? gr_decode_stream_step(row->stream, id, &length) : NULL;
    if (piece)
        gr_string_append(&row->text, piece, length);
    if (reason && (piece = gr_decode_stream_finish(row->stream, &length)))
        gr_string_append(&row->text, piece, length);
    if (!gr_string_ok(&row->text, w->error) || w->error->status != GR_OK)
        return false;

    gr_stop_search stop = gr_search_stops(w->config, row->text.text, searched, row->text.size);
    if (stop.is_found) {
        row->text.text[row->text.size = stop.settled] = 0;
        reason = GR_FINISH_STOP;
    }
    w->run->completions[r].finish_reason = reason;
    show(w, r, reason ? row->text.size : stop.settled);
    return true;
}

// ---- Tokens

static bool is_end_token(const gr_generation_config *config, int32_t id) {
    for (size_t i = 0; i < config->eos_count; i++)
        if (config->eos_token_ids[i] == id)
            return true;
    return false;
}

static gr_finish_reason reason_to_end(const writer *w, size_t r, int32_t id) {
    const gr_row *row = &w->run->rows[r];
    if (is_end_token(w->config, id))
        return GR_FINISH_EOS;
    if ((int64_t)w->run->completions[r].count == row->limit ||
        (w->config->max_time > 0 && gr_seconds() - w->started > w->config->max_time))
        return GR_FINISH_LENGTH;
    if (w->kind == GR_RUN_REPLY && (int64_t)row->ids.count > w->context_length)
        return GR_FINISH_CONTEXT;
    return 0;
}

static bool add_token(writer *w, size_t r) {
    gr_row *row = &w->run->rows[r];
    gr_completion *completion = &w->run->completions[r];
    float *logits = w->stepper->logits + r * (size_t)w->vocabulary;
    gr_penalize(logits, (int32_t)w->vocabulary, w->config, row->ids.items, row->ids.count,
                completion->prompt_count, w->candidates);
    int32_t id = gr_sample(logits, (int32_t)w->vocabulary, w->config,
                           gr_random_uniform(&row->random, 0, 1), w->candidates);
    if (id < 0)
        return gr_fail(w->error, GR_INVALID,
                       "the model's output is not finite; its weights are damaged, or overflow at "
                       "this precision%s",
                       w->config->no_repeat_ngram_size ? ", or no_repeat_ngram_size bans all" : "");
    if (!gr_id_list_append(&row->ids, &id, 1))
        return gr_no_memory(w->error);

    double elapsed = gr_seconds() - w->started;
    if (completion->count++ == 0)
        completion->prompt_seconds = elapsed;
    completion->decode_seconds = elapsed - completion->prompt_seconds;
    gr_finish_reason reason = reason_to_end(w, r, id);
    return add_text(w, r, reason == GR_FINISH_EOS ? -1 : id, reason);
}

// ---- The model

// How many ids of the row belong in the cache. One that has ended needs none.
static int64_t window_of(const writer *w, size_t r) {
    const gr_row *row = &w->run->rows[r];
    return is_active(w, r) ? (int64_t)(row->ids.count - row->first) : 0;
}

static bool read_chunk(writer *w, int64_t start, int64_t time) {
    for (size_t r = 0; r < w->run->count; r++) {
        const gr_row *row = &w->run->rows[r];
        int64_t left = window_of(w, r) - start;
        w->counts[r] = left < 0 ? 0 : left < time ? left : time;
        for (int64_t t = 0; t < time; t++)
            w->tokens[(int64_t)r * time + t] =
                t < left ? row->ids.items[(int64_t)row->first + start + t] : 0;
    }
    return gr_stepper_read(w->stepper, w->tokens, w->counts, time);
}

// Gives the model all that its cache lacks, in chunks that are about equally wide.
static bool read_windows(writer *w) {
    int64_t longest = 0, start = gr_cache_length(w->stepper->cache);
    for (size_t r = 0; r < w->run->count; r++)
        longest = window_of(w, r) > longest ? window_of(w, r) : longest;
    if (!gr_stepper_reserve(w->stepper, longest, steps_left(w) - 1))
        return false;
    for (int64_t chunks = (longest - start + w->chunk_width - 1) / w->chunk_width;
         chunks > 0 && !w->is_cancelled; chunks--) {
        int64_t time = (longest - start + chunks - 1) / chunks;
        if (!read_chunk(w, start, time))
            return false;
        start += time;
        if (chunks > 1)
            show(w, 0, w->run->rows[0].shown);
    }
    return true;
}

// Every key in the cache was computed from the tokens before it, at its own position. So a full
// cache cannot simply slide: a row that has filled the context starts again from its last half.
static bool find_logits(writer *w) {
    if (gr_cache_length(w->stepper->cache) == w->context_length) {
        for (size_t r = 0; r < w->run->count; r++)
            if (window_of(w, r) > w->context_length)
                w->run->rows[r].first =
                    w->run->rows[r].ids.count - (size_t)(w->context_length + 1) / 2;
        gr_cache_reset(w->stepper->cache);
        return read_windows(w);
    }
    for (size_t r = 0; r < w->run->count; r++)
        w->tokens[r] = w->run->rows[r].ids.items[w->run->rows[r].ids.count - 1];
    return gr_stepper_step(w->stepper, w->tokens, steps_left(w));
}

static bool write_rows(writer *w) {
    for (bool is_first = true; steps_left(w) > 0 && !w->is_cancelled; is_first = false) {
        if (!(is_first ? read_windows(w) : find_logits(w)))
            return false;
        for (size_t r = 0; r < w->run->count && !w->is_cancelled; r++)
            if (is_active(w, r) && !add_token(w, r))
                return false;
    }
    for (size_t r = 0; r < w->run->count; r++)
        if (is_active(w, r) && !add_text(w, r, -1, GR_FINISH_CANCELLED))
            return false;
    return true;
}

// ---- Before and after

static bool check_prompt(const writer *w, const gr_id_list *ids) {
    int64_t count = (int64_t)ids->count;
    if (count == 0)
        return gr_fail(w->error, GR_INVALID,
                       "the prompt is empty, and the model has no token to begin a text with");
    if (count > w->context_length)
        return gr_fail(w->error, GR_INVALID,
                       "the prompt has %" PRId64 " tokens, and the model's context is %" PRId64
                       "; shorten it by %" PRId64,
                       count, w->context_length, count - w->context_length);
    if (w->config->max_new_tokens < 0 && w->config->max_length > 0 &&
        count >= w->config->max_length)
        return gr_fail(w->error, GR_INVALID,
                       "the prompt has %" PRId64 " tokens, and max_length is %" PRId64
                       "; say how many tokens to add",
                       count, w->config->max_length);
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] < 0 || ids->items[i] >= w->vocabulary)
            return gr_fail(w->error, GR_INVALID,
                           "the prompt has the id %" PRId32 ", and the model %" PRId64 " tokens",
                           ids->items[i], w->vocabulary);
    return true;
}

static bool begin_row(writer *w, size_t r) {
    gr_row *row = &w->run->rows[r];
    const gr_generation_config *config = w->config;
    if (!check_prompt(w, &row->ids))
        return w->run->count > 1 && gr_error_prefix(w->error, "row %zu", r);
    row->limit = config->max_new_tokens >= 0 ? config->max_new_tokens
                 : config->max_length > 0    ? config->max_length - (int64_t)row->ids.count
                 : w->kind == GR_RUN_TEXT    ? USUAL_TEXT
                                             : USUAL_REPLY;
    w->run->completions[r] = (gr_completion){
        .prompt_count = row->ids.count,
        .cached_count = (size_t)gr_cache_length(w->stepper->cache),
        .finish_reason = row->limit == 0 ? GR_FINISH_LENGTH : 0,
    };
    row->stream = gr_decode_stream_create(w->stepper->model->tokenizer, false);
    if (w->kind == GR_RUN_TEXT)
        gr_decode_stream_continue(row->stream);
    gr_string_append(&row->text, "", 0);
    return row->stream && gr_string_ok(&row->text, w->error);
}

static void end_row(gr_row *row, gr_completion *completion) {
    gr_decode_stream_destroy(row->stream);
    completion->prompt_ids = row->ids.items;
    completion->ids = row->ids.items ? row->ids.items + completion->prompt_count : NULL;
    completion->text = row->text.text;
    completion->length = row->text.size;
}

bool gr_run_generate(gr_run *run, gr_run_kind kind, gr_stepper *stepper,
                     const gr_generation_config *config) {
    const gr_language_model *model = stepper->model;
    size_t share = GR_CHUNK_TOKENS / run->count;
    size_t width = share > NARROWEST_CHUNK ? share : NARROWEST_CHUNK;
    writer w = {
        .run = run,
        .kind = kind,
        .stepper = stepper,
        .config = config,
        .error = &model->context->error,
        .context_length = model->config->context,
        .vocabulary = model->config->vocabulary,
        .started = gr_seconds(),
        .chunk_width = (int64_t)width,
        .tokens = gr_alloc(run->count, width * sizeof(int32_t)),
        .counts = gr_alloc(run->count, sizeof(int64_t)),
        .candidates = gr_alloc((size_t)model->config->vocabulary, sizeof(gr_candidate)),
    };
    bool ok = w.tokens && w.counts && w.candidates;
    if (!ok)
        gr_no_memory(w.error);
    for (size_t r = 0; ok && r < run->count; r++)
        ok = begin_row(&w, r);
    ok = ok && write_rows(&w);
    for (size_t r = 0; r < run->count; r++)
        end_row(&run->rows[r], &run->completions[r]);
    gr_free(w.tokens);
    gr_free(w.counts);
    gr_free(w.candidates);
    return ok;
}
