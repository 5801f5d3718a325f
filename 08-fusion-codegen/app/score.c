// `gradus score`: how likely a model finds a text.
#include "app/language.h"

#include "base/alloc.h"
#include "base/progress.h"

#include <gradus/generate.h>

#include <math.h>

static bool show_progress(size_t done, void *progress) {
    gr_progress_update(progress, (int64_t)done);
    return true;
}

static void report(session *s, const gr_id_list *ids, const float *logprobs, int64_t count) {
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
    gr_id_list ids = {0};
    gr_language_model *model = open_language_model(s, &ids);
    if (model && ids.count < 2)
        gr_fail(s->error, GR_INVALID, "%s has %zu tokens; give a text of at least 2",
                s->chosen.text, ids.count);
    int64_t count = (int64_t)ids.count - 1, window = given_or(s->chosen.context, 0);
    if (model)
        fits_context(s, model, window);
    float *logprobs = gr_ok(s->context) ? take_memory(s, count, sizeof *logprobs) : NULL;
    gr_progress progress = gr_progress_start(stderr, "scoring", count, "tokens");
    gr_score(model, ids.items, ids.count, window, logprobs, show_progress, &progress);
    gr_progress_finish(&progress);
    if (logprobs && gr_ok(s->context))
        report(s, &ids, logprobs, count);
    gr_free(logprobs);
    gr_free(ids.items);
}
