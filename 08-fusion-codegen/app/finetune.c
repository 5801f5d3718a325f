// `gradus finetune`. The text is cut into samples, and each token's target is the one after it.
#include "app/checkpoints.h"
#include "app/language.h"
#include "app/loop.h"
#include "app/output.h"
#include "base/alloc.h"

#include <gradus/loss.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define FIRST_ADAPTER "h.0.attn.c_attn.lora_B.weight"
#define LAST_NORM "ln_f.weight"

enum { USUAL_RANK = 8, USUAL_BATCH = 4, USUAL_CONTEXT = 64, USUAL_STEPS = 100 };

typedef struct tuner {
    training base;
    gr_gpt2 model;
    gr_ids ids;
    gr_adapter adapter; // of rank 0 if every weight is trained
    int64_t length;
    int32_t *tokens; // a batch of them, and then its targets
} tuner;

static gr_tensor *loss_of(training *base, const int64_t *samples, int64_t rows) {
    tuner *self = (tuner *)base;
    int32_t *targets = self->tokens + rows * self->length;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t *sample = self->ids.items + samples[row] * self->length;
        memcpy(self->tokens + row * self->length, sample, (size_t)self->length * sizeof *sample);
        memcpy(targets + row * self->length, sample + 1, (size_t)self->length * sizeof *sample);
    }
    gr_tensor *logits =
        gr_gpt_forward(self->model.gpt, tokens_of(base->session, self->tokens, rows, self->length));
    return gr_cross_entropy(logits, tokens_of(base->session, targets, rows, self->length));
}

static bool writes_adapter(const tuner *self) {
    return self->adapter.rank > 0 && !self->base.session->chosen.merge;
}

static void save_adapter(training *base) {
    const tuner *self = (tuner *)base;
    gr_gpt2_save_adapter(&self->model, self->adapter, base->session->chosen.out);
}

static bool prepare_output(tuner *self) {
    session *s = self->base.session;
    const char *out = s->chosen.out;
    if (!out)
        say(s, "there is no --out, so the result will not be saved");
    if (!out || !s->leads)
        return true;
    if (!spares_input(s, out) || !(s->chosen.resume || may_replace(s, out, true)))
        return false;
    if (writes_adapter(self) && gr_exists(gr_path_in(out, "config.json").text))
        return misuse(s, "--out holds a whole model; name another folder for the adapter");
    // A folder that was copied with its links may share any of these with the model.
    static const char *const others[] = {"adapter_config.json", "config.json", "tokenizer.json",
                                         "tokenizer_config.json"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!spares_input(s, gr_path_in(out, others[i]).text))
            return false;
    if (!s->chosen.resume && mkdir(out, 0777) != 0 && !gr_is_folder(out))
        return gr_fail(s->error, GR_IO, "cannot make the folder '%s': %s", out, strerror(errno));
    self->base.result =
        gr_path_in(out, writes_adapter(self) ? "adapter_model.safetensors" : "model.safetensors");
    self->base.checkpoint = gr_path_in(out, "training.checkpoint");
    self->base.curve = gr_path_in(out, "loss.svg");
    self->base.on_checkpoint = writes_adapter(self) ? save_adapter : NULL;
    return claim_files(&self->base);
}

// The last norm tells most models apart, whatever their matrices were rounded to. An adapter's
// fingerprint tells the rest.
static unsigned mark_of(const tuner *self) {
    session *s = self->base.session;
    size_t bytes = (size_t)self->model.width * sizeof(float);
    float *values = take_memory(s, self->model.width, sizeof *values);
    bool read = gr_read(gr_module_find(self->model.module, LAST_NORM), values, bytes) == GR_OK;
    unsigned mark = read ? fingerprint(values, bytes) : 0;
    gr_free(values);
    return mark;
}

static bool cut_text(tuner *self) {
    training *t = &self->base;
    session *s = t->session;
    int64_t most = self->model.context;
    t->batch = given_or(s->chosen.batch, USUAL_BATCH);
    self->length = given_or(s->chosen.context, most < USUAL_CONTEXT ? most : USUAL_CONTEXT);
    if (self->length > most)
        return gr_fail(s->error, GR_INVALID,
                       "the model's context is %" PRId64 " tokens; lower --context to that", most);
    t->samples = ((int64_t)self->ids.count - 1) / self->length;
    t->epoch_steps = t->samples / t->batch;
    if (t->epoch_steps < 1)
        return gr_fail(s->error, GR_INVALID,
                       "%s has %zu tokens, and a batch of %" PRId64 " x %" PRId64 " needs %" PRId64
                       "; give a longer text, or lower --batch or --context",
                       s->chosen.text, self->ids.count, t->batch, self->length,
                       t->batch * self->length + 1);
    snprintf(t->recipe, sizeof t->recipe,
             "--lora-rank %" PRId64 " --batch %" PRId64 " --context %" PRId64 " --seed %" PRId64
             " on text %08x and model %08x",
             self->adapter.rank, t->batch, self->length, s->chosen.seed,
             fingerprint(self->ids.items, self->ids.count * sizeof(int32_t)), mark_of(self));
    self->tokens = take_memory(s, 2 * t->batch * self->length, sizeof *self->tokens);
    return self->tokens != NULL;
}

// A second module lists only what is trained, so that a checkpoint leaves the frozen weights out.
static bool choose_weights(tuner *self) {
    training *t = &self->base;
    const options *chosen = &t->session->chosen;
    gr_module *all = self->model.module;
    if (self->adapter.rank > 0)
        gr_lora_attach(all, self->adapter.target, self->adapter.rank, self->adapter.alpha);
    t->trained = gr_module_create(all->context, GR_F32);
    for (size_t i = 0; t->trained && i < all->count; i++)
        if (all->parameters[i].tensor->node)
            gr_module_adopt(t->trained, all->parameters[i].name, "", all->parameters[i].tensor);
    t->adapted = self->adapter.rank > 0 ? &self->model : NULL;
    t->witness =
        writes_adapter(self)
            ? (gr_named_tensor){GR_ADAPTER_PREFIX FIRST_ADAPTER, gr_module_find(all, FIRST_ADAPTER)}
            : (gr_named_tensor){GR_MODEL_PREFIX LAST_NORM, gr_module_find(all, LAST_NORM)};
    t->steps = given_or(chosen->steps, USUAL_STEPS);
    t->learning_rate = chosen->learning_rate != NOT_GIVEN ? chosen->learning_rate
                       : self->adapter.rank               ? 1e-3
                                                          : 5e-5;
    if (gr_ok(all->context))
        say(t->session, "training %" PRId64 " of %" PRId64 " weights on %zu tokens",
            gr_module_weights(t->trained), gr_module_weights(all), self->ids.count);
    return gr_ok(all->context);
}

// transformers would take a folder with an adapter's settings for that adapter, and add it once
// more.
static void save_model(tuner *self) {
    session *s = self->base.session;
    gr_path stale = gr_path_in(s->chosen.out, "adapter_config.json");
    if ((self->adapter.rank == 0 || gr_lora_merge(self->model.module) == GR_OK) &&
        weights_are_finite(&self->base, self->model.module) &&
        gr_gpt2_save(&self->model, s->chosen.out) && gr_exists(stale.text) &&
        rename(stale.text, gr_path_in(s->chosen.out, "adapter_config.json.old").text) != 0)
        gr_fail(s->error, GR_IO, "cannot rename %s: %s", stale.text, strerror(errno));
}

static void finish(tuner *self) {
    const training *t = &self->base;
    session *s = t->session;
    if (s->chosen.out && !writes_adapter(self))
        save_model(self);
    if (s->chosen.json) {
        json_t *result = describe_training(t);
        json_object_set_new(
            result, "step_seconds",
            json_of_reals(t->seconds ? t->seconds + t->first : NULL, t->done - t->first));
        print_json(s, result);
    } else if (gr_ok(s->context) && t->done > 0) {
        printf("loss %.4f at first, and %.4f after %" PRId64 " steps\n", t->losses[0],
               t->losses[t->done - 1], t->done);
    }
}

// The frozen weights are never sent, so each device loads the model itself.
static bool add_replicas(tuner *all) {
    session *first = all->base.session;
    for (tuner *self = all + 1; self < all + first->device_count; self++) {
        follow(&self->base, &self[-1].base);
        session *s = self->base.session;
        self->ids = all->ids;
        self->adapter = all->adapter;
        if (!gr_gpt2_open(&self->model, s->context, s->chosen.model) || !cut_text(self) ||
            !choose_weights(self))
            return gr_pass_on_failure(s->context, first->error);
    }
    return true;
}

void finetune(session *s) {
    int64_t rank = given_or(s->chosen.lora_rank, USUAL_RANK);
    tuner *all = take_memory(s, s->device_count, sizeof *all);
    if (!all)
        return;
    all->base = (training){s, .loss_of = loss_of, .shuffles = true};
    all->adapter = (gr_adapter){s->chosen.model, "c_attn", rank, 2 * (double)rank};
    if (prepare_output(all) && open_language_model(s, &all->model, &all->ids) && cut_text(all) &&
        choose_weights(all) && add_replicas(all) && run_training(&all->base) && s->leads)
        finish(all);
    for (tuner *self = all; self < all + s->device_count; self++) {
        free_training(&self->base);
        gr_gpt2_close(&self->model);
        gr_free(self->tokens);
    }
    gr_free(all->ids.items);
    gr_free(all);
}
