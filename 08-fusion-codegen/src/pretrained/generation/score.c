// Scores a text in chunks, so that only a few positions' logits exist at a time.
#include "pretrained/generation/stepper.h"

#include <gradus/generate.h>
#include <gradus/ops.h>

#include <inttypes.h>

enum { MOST_LOGITS = 1 << 22, FEWEST_POSITIONS = 32 }; // in a chunk

// A model may allow 131,072 positions, whose cache would be larger than its weights.
enum { USUAL_WINDOW = 4096 };

typedef struct scorer {
    const gr_language_model *model;
    gr_cache *cache;
    const int32_t *ids;
    float *logprobs;
    int64_t start; // the place in the text of the cache's first position
} scorer;

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static gr_tensor *ids_at(const scorer *s, int64_t place, gr_shape shape) {
    return gr_from(s->model->context, GR_I32, shape, s->ids + place);
}

// Reads `count` tokens from `place` on, and scores the one after each.
static void score_chunk(const scorer *s, int64_t place, int64_t count) {
    gr_context *context = s->model->context;
    gr_scope outer = gr_scope_begin(context), inner = gr_scope_begin(context);
    gr_tensor *logits =
        gr_gpt_decode(s->model->gpt, ids_at(s, place, GR_SHAPE(1, count)), s->cache);
    gr_tensor *chosen =
        gr_gather(gr_log_softmax(logits, 2), 2, ids_at(s, place + 1, GR_SHAPE(1, count, 1)));
    gr_read(gr_scope_return(inner, chosen), s->logprobs + place, (size_t)count * sizeof(float));
    gr_scope_end(outer);
}

// Makes the window start at `start`, and reads what lies between there and `place` again.
static void move_window(scorer *s, int64_t start, int64_t place) {
    gr_context *context = s->model->context;
    gr_cache_reset(s->cache);
    s->start = start;
    for (; start < place && gr_ok(context); start += GR_CHUNK_TOKENS) {
        gr_scope scope = gr_scope_begin(context);
        gr_shape shape = GR_SHAPE(1, least(GR_CHUNK_TOKENS, place - start));
        gr_gpt_next(s->model->gpt, ids_at(s, start, shape), s->cache);
        gr_scope_end(scope);
        gr_synchronize(context);
    }
}

static void score(scorer *s, int64_t count, int64_t window, gr_score_progress *progress,
                  void *user) {
    const gr_gpt_config *config = s->model->config;
    window = least(count, window > 0 ? window : least(USUAL_WINDOW, config->context));
    int64_t chunk = MOST_LOGITS / config->vocabulary;
    chunk = least(GR_CHUNK_TOKENS, chunk > FEWEST_POSITIONS ? chunk : FEWEST_POSITIONS);
    // A score is a measurement, so its cache is in f32 even where generation's is in f16.
    s->cache =
        gr_cache_create_layers(s->model->module, config->layers,
                               GR_SHAPE(1, config->key_heads, window, config->head_size), GR_F32);
    for (int64_t done = 0; done < count && gr_ok(s->model->context);) {
        if (done == s->start + window)
            move_window(s, least(done + (window + 1) / 2, count) - window, done);
        int64_t size = least(chunk, s->start + window - done);
        score_chunk(s, done, size);
        done += size;
        if (progress && gr_ok(s->model->context) && !progress((size_t)done, user))
            break;
    }
    gr_cache_destroy(s->cache);
}

gr_status gr_score(const gr_language_model *model, const int32_t *ids, size_t count, int64_t window,
                   float *logprobs, gr_score_progress *progress, void *user) {
    if (!model)
        return GR_INVALID;
    gr_call call = GR_CALL_ON(model->context);
    if (!gr_enter(&call))
        return gr_call_status(&call);
    if (!ids || !logprobs || count < 2)
        gr_refuse(call.context, "it needs at least 2 ids, and a place for their scores");
    else if (window < 0 || window > model->config->context)
        gr_refuse(call.context, "the window is %" PRId64 ", and the model's context is %" PRId64,
                  window, model->config->context);
    else
        score(&(scorer){.model = model, .ids = ids, .logprobs = logprobs}, (int64_t)count - 1,
              window, progress, user);
    return gr_leave_status(&call);
}
