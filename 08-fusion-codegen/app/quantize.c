// `gradus quantize`: a model, with any adapter merged in, as a GGUF file.
#include "app/output.h"
#include "pretrained/model.h"

#include <inttypes.h>
#include <sys/stat.h>

static const char *const types[] = {"f16", "q8_0", "q4_0"}; // in the order of --type

static void report(session *s, int64_t weights, size_t finer) {
    const char *out = s->chosen.out, *type = types[s->chosen.type];
    struct stat status;
    int64_t bytes = stat(out, &status) == 0 ? (int64_t)status.st_size : 0;
    if (finer > 0)
        say(s,
            "%zu matrices were fine-tuned from quantized weights, and have a finer type so that "
            "the update does not round away. For a file all in %s, fine-tune the unquantized model",
            finer, type);
    if (s->chosen.json)
        print_json(s, json_pack("{ss sI sI sI}", "type", type, "weights", (json_int_t)weights,
                                "bytes", (json_int_t)bytes, "finer_matrices", (json_int_t)finer));
    else
        say(s, "wrote %s: %" PRId64 " weights in %s, %" PRId64 " bytes", out, weights, type, bytes);
}

void quantize(session *s) {
    const options *chosen = &s->chosen;
    if (!spares_input(s, chosen->out) || !may_replace(s, chosen->out, false) ||
        !can_write(chosen->out, s->error))
        return;
    gr_language_model *model = gr_language_model_open(s->context, chosen->model);
    if (!model)
        return;
    int64_t weights = gr_module_weights(model->module);
    if (model->rounding > 0 && chosen->type > 0)
        say(s, "%s is quantized already, so a weight whose type changes is rounded twice",
            chosen->model);
    if (chosen->adapter)
        gr_language_model_load_adapter(model, chosen->adapter);
    size_t finer;
    if (gr_language_model_save_gguf(model, chosen->out, types[chosen->type], &finer) == GR_OK)
        report(s, weights, finer);
    gr_language_model_close(model);
}
