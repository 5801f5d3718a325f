// `gradus export`: brings the weights to the host, for the writer of a format.
#include "app/classifier.h"
#include "app/output.h"
#include "base/alloc.h"
#include "base/file.h"

enum { FORMAT_C, FORMAT_ONNX };

void export_model(session *s) {
    classifier model = {0};
    float *parameters[2 * MOST_LAYERS] = {0};
    gr_output out = {0};
    if (spares_input(s, s->chosen.out) && may_replace(s, s->chosen.out, false) &&
        load_classifier(s, &model, s->chosen.model) &&
        (model.schema.means || gr_schema_make_scaling(&model.schema, s->error)))
        for (int i = 0; i < 2 * model.layer_count; i++)
            parameters[i] = read_parameter(s, &model, i);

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
    gr_schema_free(&model.schema);
}
