// An adapter's fingerprint, against a model of one layer. A refusal names its owner, and the
// model's own fingerprint passes afterwards.
#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "pretrained/model.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>

bool gr_fuzz_one(const char *input, size_t size) {
    (void)size;
    gr_context *context = gr_open("ref");
    gr_language_model model = {.context = context,
                               .family = &gr_gpt2_family,
                               .module = gr_module_create(context, GR_F32),
                               .config = &(gr_gpt_config){0}};
    gr_linear_create(model.module, "layer", 2, 1);
    gr_write(gr_detach(gr_module_find(model.module, "layer.weight")), (float[]){1, -2},
             2 * sizeof(float));
    gr_write(gr_detach(gr_module_find(model.module, "layer.bias")), &(float){0.5f}, sizeof(float));
    GR_HOLDS(gr_lora_attach(model.module, "layer", 1, 2) == GR_OK);

    bool fits =
        gr_check_fingerprint(&model, input, "owner") || gr_fuzz_refused(&context->error, "owner");
    char *own = gr_make_fingerprint(&model);
    GR_HOLDS(own && gr_check_fingerprint(&model, own, "owner"));
    gr_free(own);
    gr_close(context);
    return fits;
}
