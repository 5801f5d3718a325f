// `gradus score`. Past the first window of the text, each moves on by half the context, so every
// later token is judged with at least that much before it.
#include "app/language.h"

#include "base/alloc.h"
#include "base/progress.h"

#include <gradus/ops.h>

#include <math.h>

// Fills in logprobs[done] to logprobs[end − 1]. Each is of the token after its own place.
static void score_window(session *s, const gr_gpt2 *model, const int32_t *ids, int64_t done,
                         int64_t end, float *logprobs) {
    int64_t start = end > model->context ? end - model->context : 0;
    gr_scope outer = gr_scope_begin(s->context), inner = gr_scope_begin(s->context);
    gr_tensor *logits = gr_gpt_decode(model->gpt, tokens_of(s, ids + start, 1, end - start), NULL);
    gr_tensor *next = gr_unsqueeze(tokens_of(s, ids + done + 1, 1, end - done), 2);
    gr_tensor *chosen =
        gr_gather(gr_log_softmax(gr_slice(logits, 1, done - start, end - start, 1), 2), 2, next);
    gr_read(gr_scope_return(inner, chosen), logprobs + done,
            (size_t)(end - done) * sizeof *logprobs);
    gr_scope_end(outer);
}

static void report(session *s, const gr_ids *ids, const float *logprobs, int64_t count) {
    double *wide = take_memory(s, count, sizeof *wide), mean = 0;
    for (int64_t i = 0; wide && i < count; i++)
        mean += (wide[i] = logprobs[i]) / (double)count;
    if (!isfinite(exp(-mean)))
        gr_fail(
            s->error, GR_INVALID,
            "the score is not finite; the weights are damaged, or overflow at this --precision");
    else if (wide && s->chosen.json)
        print_json(s, json_pack("{so so sf}", "ids", json_of_ids(ids->items, ids->count),
                                "logprobs", json_of_reals(wide, count), "perplexity", exp(-mean)));
    else if (wide)
        printf("perplexity %.4f on %zu tokens, a loss of %.4f\n", exp(-mean), ids->count, -mean);
    gr_free(wide);
}

void score(session *s) {
    gr_gpt2 model = {0};
    gr_ids ids = {0};
    if (open_language_model(s, &model, &ids) && ids.count < 2)
        gr_fail(s->error, GR_INVALID, "%s has %zu tokens; give a text of at least 2",
                s->chosen.text, ids.count);
    int64_t count = (int64_t)ids.count - 1;
    float *logprobs = gr_ok(s->context) ? take_memory(s, count, sizeof *logprobs) : NULL;
    gr_progress progress = gr_progress_start(stderr, "scoring", count, "tokens");
    for (int64_t done = 0, end; done < count && gr_ok(s->context); done = end) {
        end = done ? done + (model.context + 1) / 2 : model.context;
        end = end < count ? end : count;
        score_window(s, &model, ids.items, done, end, logprobs);
        gr_progress_update(&progress, end);
    }
    gr_progress_finish(&progress);
    if (logprobs && gr_ok(s->context))
        report(s, &ids, logprobs, count);
    gr_free(logprobs);
    gr_free(ids.items);
    gr_gpt2_close(&model);
}
