// `gradus finetune`. The text is cut into samples, and each token's target is the one after it.
#include "app/checkpoints.h"
#include "app/language.h"
#include "app/loop.h"
#include "app/output.h"
#include "base/alloc.h"
#include "base/text_file.h"
#include "pretrained/folder/settings.h"
#include "pretrained/tokenizer/tokenizer.h"

#include <gradus/loss.h>

#include <inttypes.h>
#include <string.h>

enum { USUAL_RANK = 8, USUAL_BATCH = 4, USUAL_CONTEXT = 64, USUAL_STEPS = 100 };
enum { LONGEST_RECORD = 1 << 20 };

typedef struct tuner {
    training base;
    gr_language_model *model;
    gr_id_list ids;
    int64_t rank; // 0 if every weight is trained
    gr_name witness;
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
    gr_tensor *logits = gr_gpt_forward(self->model->gpt,
                                       tokens_of(base->session, self->tokens, rows, self->length));
    return gr_cross_entropy(logits, tokens_of(base->session, targets, rows, self->length));
}

static bool writes_adapter(const tuner *self) {
    return self->rank > 0 && !self->base.session->chosen.merge;
}

static void save_adapter(training *base) {
    const tuner *self = (tuner *)base;
    gr_language_model_save_adapter(self->model, base->session->chosen.out);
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
    if (!s->chosen.resume && !gr_make_folder(out, s->error))
        return false;
    self->base.result =
        gr_path_in(out, writes_adapter(self) ? "adapter_model.safetensors" : "model.safetensors");
    self->base.checkpoint = gr_path_in(out, "training.checkpoint");
    self->base.curve = gr_path_in(out, "loss.svg");
    self->base.on_checkpoint = writes_adapter(self) ? save_adapter : NULL;
    return claim_files(&self->base);
}

// Whether the text starts with a JSON object that is followed by another, or by nothing, as in JSON
// Lines and in a JSON list of examples.
static bool holds_records(const char *text) {
    const char *start = text + strspn(text, "[ \t\r\n");
    json_error_t read;
    json_t *first =
        json_loadb(start, strnlen(start, LONGEST_RECORD), JSON_DISABLE_EOF_CHECK, &read);
    const char *rest = json_object_size(first) > 0 ? start + read.position : NULL;
    json_decref(first);
    if (rest)
        rest += strspn(rest, ",] \t\r\n");
    return rest && (*rest == '{' || *rest == '\0');
}

// An adapter is trained over the weights as they are stored.
static bool open_model(tuner *self) {
    session *s = self->base.session;
    self->model = self->rank > 0 ? gr_language_model_open(s->context, s->chosen.model)
                                 : gr_language_model_open_trainable(s->context, s->chosen.model);
    if (self->model && s->chosen.out && !writes_adapter(self))
        json_decref(gr_settings_to_save(self->model)); // fails now, and not after the training
    return gr_ok(s->context);
}

// The text is read first, so that a wrong one fails before the model has been loaded.
static bool read_inputs(tuner *self) {
    session *s = self->base.session;
    size_t length, count;
    char *text = gr_read_text(s->chosen.text, s->chosen.encoding, &length, s->error);
    if (text && holds_records(text))
        gr_fail(s->error, GR_INVALID,
                "%s holds JSON records, and --text would teach the model their braces and keys. "
                "Instruction data is for --data, which finetune does not have yet; until then, "
                "write the examples out as plain text",
                s->chosen.text);
    const int32_t *ids = gr_ok(s->context) && open_model(self)
                             ? gr_tokenizer_encode(self->model->tokenizer, text, true, &count)
                             : NULL;
    gr_free(text);
    return ids && (gr_id_list_append(&self->ids, ids, count) || gr_no_memory(s->error));
}

// The last norm tells most models apart, whatever their matrices were rounded to. An adapter's
// fingerprint tells the rest.
static unsigned mark_of(const tuner *self) {
    session *s = self->base.session;
    size_t bytes = (size_t)self->model->config->width * sizeof(float);
    float *values = take_memory(s, self->model->config->width, sizeof *values);
    gr_tensor *norm = gr_module_find(self->model->module, self->model->family->last_norm);
    bool read = gr_read(norm, values, bytes) == GR_OK;
    unsigned mark = read ? fingerprint(values, bytes) : 0;
    gr_free(values);
    return mark;
}

static bool cut_text(tuner *self) {
    training *t = &self->base;
    session *s = t->session;
    int64_t most = self->model->config->context;
    t->batch = given_or(s->chosen.batch, USUAL_BATCH);
    self->length = given_or(s->chosen.context, most < USUAL_CONTEXT ? most : USUAL_CONTEXT);
    if (!fits_context(s, self->model, self->length))
        return false;
    t->samples = ((int64_t)self->ids.count - 1) / self->length;
    t->epoch_steps = t->samples / t->batch;
    if (t->epoch_steps < 1)
        return gr_fail(s->error, GR_INVALID,
                       "%s has %zu tokens, and a batch of %" PRId64 " x %" PRId64 " needs %" PRId64
                       "; give a longer text, or lower --batch or --context",
                       s->chosen.text, self->ids.count, t->batch, self->length,
                       t->batch * self->length + 1);
    // A checkpoint has an adapter's rows, and their moments, in the order of the model's.
    const char *order = self->model->config->rope.interleaved ? " as a GGUF file" : "";
    snprintf(t->recipe, sizeof t->recipe,
             "--lora-rank %" PRId64 " --batch %" PRId64 " --context %" PRId64 " --seed %" PRId64
             " on text %08x and model %08x%s",
             self->rank, t->batch, self->length, s->chosen.seed,
             fingerprint(self->ids.items, self->ids.count * sizeof(int32_t)), mark_of(self), order);
    self->tokens = take_memory(s, 2 * t->batch * self->length, sizeof *self->tokens);
    return self->tokens != NULL;
}

// Returns the name of one B, whose rows have the same order in any file.
static const char *attach_adapters(const tuner *self) {
    gr_module *all = self->model->module;
    const char *const *targets = self->model->family->lora_targets;
    for (int i = 0; i < 2 && targets[i]; i++)
        gr_lora_attach(all, targets[i], self->rank, 2 * (double)self->rank);
    return all->parameters[all->count - 1].name;
}

// Training leaves it out, and says so.
static void mention_dropout(const tuner *self) {
    const char *const keys[] = {"embd_pdrop", "attn_pdrop", "resid_pdrop", "attention_dropout"};
    char named[80] = "";
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (json_number_value(gr_setting_of(self->model->settings, keys[i])) > 0)
            snprintf(named + strlen(named), sizeof named - strlen(named), " %s", keys[i]);
    if (*named)
        say(self->base.session, "finetune has no dropout, and so does not apply:%s", named);
}

// A second module lists only what is trained, so that a checkpoint leaves the frozen weights out.
static bool choose_weights(tuner *self) {
    training *t = &self->base;
    const options *chosen = &t->session->chosen;
    gr_module *all = self->model->module;
    const char *last_b = self->rank > 0 ? attach_adapters(self) : NULL;
    t->trained = gr_module_create(all->context, GR_F32);
    for (size_t i = 0; t->trained && i < all->count; i++)
        if (all->parameters[i].tensor->node)
            gr_module_adopt(t->trained, all->parameters[i].name, "", all->parameters[i].tensor);
    t->adapted = self->rank > 0 ? self->model : NULL;
    const char *witness = writes_adapter(self) ? last_b : self->model->family->last_norm;
    snprintf(self->witness.text, sizeof self->witness.text, "%s%.200s",
             writes_adapter(self) ? GR_ADAPTER_PREFIX : "",
             gr_transformers_name(self->model->family, witness).text);
    t->witness = (gr_named_tensor){self->witness.text, gr_module_find(all, witness)};
    t->steps = given_or(chosen->steps, USUAL_STEPS);
    t->learning_rate = chosen->learning_rate != NOT_GIVEN ? chosen->learning_rate
                       : self->rank                       ? 1e-3
                                                          : 5e-5;
    mention_dropout(self);
    if (gr_ok(all->context))
        say(t->session, "training %" PRId64 " of %" PRId64 " weights on %zu tokens",
            gr_module_weights(t->trained), gr_module_weights(all), self->ids.count);
    return gr_ok(all->context);
}

static void save_model(tuner *self) {
    if ((self->rank == 0 || gr_lora_merge(self->model->module) == GR_OK) &&
        weights_are_finite(&self->base, self->model->module))
        gr_language_model_save(self->model, self->base.session->chosen.out);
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
        self->rank = all->rank;
        if (!open_model(self) || !cut_text(self) || !choose_weights(self))
            return gr_pass_on_failure(s->context, first->error);
    }
    return true;
}

void finetune(session *s) {
    tuner *all = take_memory(s, s->device_count, sizeof *all);
    if (!all)
        return;
    all->base = (training){s, .loss_of = loss_of, .shuffles = true};
    all->rank = given_or(s->chosen.lora_rank, USUAL_RANK);
    if (prepare_output(all) && read_inputs(all) && cut_text(all) && choose_weights(all) &&
        add_replicas(all) && run_training(&all->base) && s->leads)
        finish(all);
    for (tuner *self = all; self < all + s->device_count; self++) {
        free_training(&self->base);
        gr_language_model_close(self->model);
        gr_free(self->tokens);
    }
    gr_free(all->ids.items);
    gr_free(all);
}
