// The public calls that continue prompts. Each starts from an empty cache of its own.
#include "pretrained/generation/config.h"
#include "pretrained/generation/run.h"

// Either texts, or ids with their lengths.
typedef struct prompts {
    const char *const *texts;
    const int32_t *const *ids;
    const size_t *lengths;
    size_t count;
} prompts;

static bool begin_row(gr_row *row, const gr_language_model *model, prompts given, size_t r,
                      const gr_generation_config *config) {
    gr_error *error = &model->context->error;
    if (given.texts ? !given.texts[r] : !given.ids[r] && given.lengths[r] > 0)
        return gr_fail(error, GR_INVALID, "prompt %zu is NULL", r);
    size_t count = given.texts ? 0 : given.lengths[r];
    const int32_t *ids = given.texts
                             ? gr_tokenizer_encode(model->tokenizer, given.texts[r], true, &count)
                             : given.ids[r];
    if (!gr_ok(model->context))
        return false;
    if (count == 0 && config->bos_token_id >= 0)
        ids = &config->bos_token_id, count = 1;
    row->random = (gr_random){config->seed + r};
    return count == 0 || gr_id_list_append(&row->ids, ids, count) || gr_no_memory(error);
}

static gr_run *complete(const gr_language_model *model, prompts given,
                        const gr_generation_config *chosen) {
    if (given.count == 0 || !(given.texts || (given.ids && given.lengths)))
        return gr_refuse(model->context, "there must be at least one prompt");
    gr_generation_config config = gr_generation_config_or_own(model, chosen);
    gr_run *run = gr_ok(model->context) ? gr_run_create(model->context, given.count) : NULL;
    bool ok = run != NULL;
    for (size_t r = 0; ok && r < given.count; r++)
        ok = begin_row(&run->rows[r], model, given, r, &config);
    gr_stepper stepper = {.model = model, .rows = given.count};
    ok = ok && gr_run_generate(run, GR_RUN_TEXT, &stepper, &config);
    gr_stepper_free(&stepper);
    if (ok)
        return run;
    gr_run_destroy(run);
    return NULL;
}

static void destroy_run(gr_owned *owned) {
    gr_run_destroy((gr_run *)owned);
}

// The last result ends only after the new one is made, since it may be the prompt.
static const gr_completion *generate(gr_call call, gr_language_model *model, prompts given,
                                     const gr_generation_config *config) {
    if (!model || !gr_enter(&call))
        return NULL;
    gr_run *run = complete(model, given, config);
    if (run) {
        if (model->completions)
            gr_disown(model->completions);
        gr_own(&model->parts, model->completions = &run->owned, destroy_run);
    }
    return gr_leave_status(&call) == GR_OK && run ? run->completions : NULL;
}

const gr_completion *gr_generate(gr_language_model *model, const char *prompt,
                                 const gr_generation_config *config) {
    return generate(GR_CALL_ON(model ? model->context : NULL), model,
                    (prompts){.texts = &prompt, .count = 1}, config);
}

const gr_completion *gr_generate_batch(gr_language_model *model, const char *const *texts,
                                       size_t count, const gr_generation_config *config) {
    return generate(GR_CALL_ON(model ? model->context : NULL), model,
                    (prompts){.texts = texts, .count = count}, config);
}

const gr_completion *gr_generate_from_ids(gr_language_model *model, const int32_t *const *ids,
                                          const size_t *lengths, size_t count,
                                          const gr_generation_config *config) {
    return generate(GR_CALL_ON(model ? model->context : NULL), model,
                    (prompts){.ids = ids, .lengths = lengths, .count = count}, config);
}
