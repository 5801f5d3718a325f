// `gradus export`: brings the weights to the host, for the writer of a format.
#include "base/alloc.h"
#include "base/file.h"
#include "cli/classifier.h"

#include <math.h>

enum { FORMAT_C, FORMAT_ONNX };

static float *read_parameter(session *s, gr_module *module, int number) {
    gr_tensor *tensor = gr_module_parameter(module, number);
    float *values = take_memory(s, gr_count(tensor), sizeof *values);
    gr_read(tensor, values, (size_t)gr_count(tensor) * sizeof *values);
    for (int64_t i = 0; gr_ok(s->context) && i < gr_count(tensor); i++)
        if (!isfinite(values[i]))
            gr_fail(s->error, GR_FORMAT, "%s: %s holds a NaN or an infinity", s->chosen.model,
                    gr_module_name(module, number));
    return values;
}

void export_model(session *s) {
    classifier model = {0};
    float *parameters[2 * MOST_LAYERS] = {0};
    gr_output out = {0};
    if (gr_same_file(s->chosen.model, s->chosen.out))
        misuse(s, "--out would overwrite --model");
    else if (load_classifier(s, &model, s->chosen.model) &&
             (model.means || make_scaling(s, &model)))
        for (int i = 0; i < 2 * model.layer_count; i++)
            parameters[i] = read_parameter(s, model.module, i);

    if (gr_ok(s->context) && gr_output_open(&out, s->chosen.out, s->error)) {
        if (s->chosen.format == FORMAT_C)
            write_c(out.stream, &model, parameters);
        else if (!write_onnx(out.stream, &model, parameters))
            gr_out_of_memory(s->context);
        if (gr_ok(s->context) && gr_output_commit(&out, s->error) && s->chosen.json)
            print_json(s, json_pack("{so?}", "out", json_string(s->chosen.out)));
    }
    gr_output_abandon(&out);
    for (int i = 0; i < 2 * MOST_LAYERS; i++)
        gr_free(parameters[i]);
    free_classifier(&model);
}
