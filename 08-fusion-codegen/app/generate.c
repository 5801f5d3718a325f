// `gradus generate`: the prompt goes through the model once, and then one token at a time.
#include "app/language.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/text.h"
#include "jit/recorder.h"
#include "tensor/call.h"

#include <gradus/fusion.h>

#include <inttypes.h>

enum { USUAL_TOKENS = 50, USUAL_TOP_K = 40 };

typedef struct writer {
    session *s;
    gr_gpt2 model;
    gr_ids ids; // the prompt's, and then the new ones
    size_t prompt, fed;
    gr_cache *cache;
    bool fuses_only_prompts;
    gr_replay *replay; // NULL, or the step that makes `next` of one `token`
    gr_tensor *token, *next;
    float *logits;
    gr_random random;
    gr_string_buffer bytes, text;
    size_t shown;
} writer;

static bool read_prompt(writer *w) {
    session *s = w->s;
    const char *prompt = s->chosen.prompt ? s->chosen.prompt : "";
    if (prompt[gr_valid_length(prompt)])
        return misuse(s, "--prompt is not UTF-8 text");
    if (!open_language_model(s, &w->model, NULL) ||
        !gr_encode(&w->model.tokenizer, prompt, &w->ids, s->error))
        return false;
    if (w->ids.count == 0 &&
        (w->model.end_of_text < 0 || !gr_push_id(&w->ids, w->model.end_of_text)))
        return misuse(s, "this model needs a --prompt");
    w->prompt = w->ids.count;
    if ((int64_t)w->prompt > w->model.context)
        return gr_fail(s->error, GR_INVALID,
                       "the prompt has %zu tokens, and the model's context is %" PRId64
                       "; shorten it by %" PRId64,
                       w->prompt, w->model.context, (int64_t)w->prompt - w->model.context);
    if (!s->chosen.json)
        fputs(prompt, stdout);
    return true;
}

// Captures a step on a token of no account, before the prompt, and empties the cache again.
static void capture_step(writer *w) {
    gr_context *context = w->s->context;
    w->token = tokens_of(w->s, w->ids.items, 1, 1);
    if (gr_capture_begin(context) != GR_OK)
        return;
    w->next = gr_gpt_next(w->model.gpt, w->token, w->cache);
    w->replay = gr_capture_end(context);
    if (!w->replay) { // as without a compiler, where plain steps still work
        say(w->s, "decoding without a replay: %s", gr_cause_in(gr_error_message(context)));
        gr_clear_error(context);
    }
    gr_cache_reset(w->cache);
}

// A GPU may finish a token's small kernels sooner than the host can issue them, so it replays,
// unless the text is too short to repay the compiling. A processor spends a token's time on reading
// the weights. Compiling the few maps between those products would only make it wait.
static void choose_way(writer *w, int64_t tokens) {
    const gr_recorder *fusion = gr_recorder_of(w->s->context->backend);
    if (!fusion || !fusion->fuses)
        return;
    if (!fusion->launcher->ops->record)
        w->fuses_only_prompts = !fusion->compiles_at_once;
    else if (fusion->compiles_at_once || tokens >= GR_RUNS_OF_A_LOOP)
        capture_step(w);
}

static gr_tensor *feed(writer *w, const int32_t *ids, int64_t count) {
    if (w->fuses_only_prompts)
        gr_set_fusion(w->s->context, count > 1);
    if (!w->replay || count > 1)
        return gr_gpt_next(w->model.gpt, tokens_of(w->s, ids, 1, count), w->cache);
    gr_write(w->token, ids, sizeof *ids);
    gr_replay_run(w->replay);
    return w->next;
}

// Positions are absolute, so a full cache cannot slide. It starts again from the last half.
static bool find_logits(writer *w) {
    gr_context *context = w->s->context;
    if (gr_cache_length(w->cache) == w->model.context) {
        gr_cache_reset(w->cache);
        w->fed = w->ids.count - (size_t)(w->model.context + 1) / 2;
    }
    gr_scope scope = gr_scope_begin(context);
    gr_read(feed(w, w->ids.items + w->fed, (int64_t)(w->ids.count - w->fed)), w->logits,
            (size_t)w->model.vocabulary * sizeof(float));
    gr_scope_end(scope);
    w->fed = w->ids.count;
    return gr_ok(context);
}

static void show(writer *w, bool at_end) {
    gr_take_characters(&w->bytes, at_end, &w->text);
    if (!w->s->chosen.json && w->text.size > w->shown) {
        fwrite(w->text.text + w->shown, 1, w->text.size - w->shown, stdout);
        fflush(stdout);
    }
    w->shown = w->text.size;
}

// False at the end of the text.
static bool add_token(writer *w) {
    const options *chosen = &w->s->chosen;
    if (!find_logits(w))
        return false;
    int32_t id =
        gr_sample(w->logits, (int32_t)w->model.vocabulary,
                  chosen->temperature == NOT_GIVEN ? 0.8 : chosen->temperature,
                  given_or(chosen->top_k, USUAL_TOP_K), gr_random_uniform(&w->random, 0, 1));
    if (id < 0)
        return gr_fail(w->s->error, GR_INVALID,
                       "the model's output is not finite; its weights are damaged, or overflow at "
                       "this --precision");
    if (!gr_push_id(&w->ids, id))
        return gr_no_memory(w->s->error);
    if (id == w->model.end_of_text)
        return false;
    gr_decode(&w->model.tokenizer, id, &w->bytes);
    show(w, false);
    return !ferror(stdout);
}

static void write_text(writer *w) {
    session *s = w->s;
    int64_t wanted = given_or(s->chosen.tokens, USUAL_TOKENS), total = (int64_t)w->prompt + wanted;
    w->cache = gr_gpt_cache(w->model.gpt, 1, total < w->model.context ? total : w->model.context);
    w->logits = take_memory(s, w->model.vocabulary, sizeof(float));
    gr_synchronize(s->context);

    gr_progress progress = gr_progress_start(stderr, "generating", wanted, "tokens");
    choose_way(w, wanted);
    for (int64_t done = 1; done <= wanted && gr_ok(s->context) && add_token(w); done++)
        if (s->chosen.json) // otherwise the text itself shows it
            gr_progress_update(&progress, done);
    gr_progress_finish(&progress);
    size_t count = w->ids.count - w->prompt;
    double rate = count ? (double)count / (gr_seconds() - progress.started) : 0;
    show(w, true);
    if (!gr_string_ok(&w->bytes, s->error) || !gr_string_ok(&w->text, s->error) || !s->chosen.json)
        putchar('\n');
    else
        print_json(s,
                   json_pack("{so so ss% sf}", "prompt_ids", json_of_ids(w->ids.items, w->prompt),
                             "ids", json_of_ids(w->ids.items + w->prompt, count), "text",
                             w->text.size ? w->text.text : "", w->text.size, "tokens_per_second",
                             rate));
}

void generate(session *s) {
    writer w = {s, .random = {(uint64_t)s->chosen.seed}};
    if (read_prompt(&w))
        write_text(&w);
    gr_gpt2_close(&w.model);
    gr_free(w.ids.items);
    gr_free(w.logits);
    gr_string_free(&w.bytes);
    gr_string_free(&w.text);
}
