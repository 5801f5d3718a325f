// Renders templates for common/peers/check_templates.py. Reads a JSON list of [template,
// variables], and writes a list of {"text": ...} or {"error": ..., "unsupported": ...}.
#include "pretrained/jinja/jinja.h"

#include <stdio.h>

static json_t *result_of(const json_t *job) {
    gr_string_buffer out = {0};
    gr_error error = {0};
    const char *source = json_string_value(json_array_get(job, 0));
    json_t *result = gr_jinja_render(source, json_array_get(job, 1), &out, &error)
                         ? json_pack("{ss%}", "text", out.text, out.size)
                         : json_pack("{sssb}", "error", error.message, "unsupported",
                                     error.status == GR_UNSUPPORTED);
    gr_string_free(&out);
    return result;
}

int main(void) {
    json_t *jobs = json_loadf(stdin, JSON_ALLOW_NUL, NULL), *results = json_array();
    bool sound = jobs;
    for (size_t i = 0; sound && i < json_array_size(jobs); i++)
        sound = json_array_append_new(results, result_of(json_array_get(jobs, i))) == 0;
    sound = sound && json_dumpf(results, stdout, 0) == 0;
    json_decref(jobs);
    json_decref(results);
    return !sound;
}
