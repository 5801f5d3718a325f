// A chat template, rendered on a short conversation.
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "pretrained/jinja/jinja.h"

#include <string.h>

static const char conversation[] =
    "{\"messages\": [{\"role\": \"system\", \"content\": \" Größe ΟΔΟΣ\\n🌊 \"},"
    " {\"role\": \"user\", \"content\": \"a<b>, {{ 'c' }}\"},"
    " {\"role\": \"assistant\", \"content\": null, \"tool_calls\": [{\"name\": \"f\"}]}],"
    " \"tools\": [{\"name\": \"f\", \"limits\": [-3, 0.25, 1e300, true]}],"
    " \"add_generation_prompt\": true, \"bos_token\": \"<s>\"}";

bool gr_fuzz_one(const char *input, size_t size) {
    static json_t *variables;
    variables = variables ? variables : json_loads(conversation, 0, NULL);
    GR_HOLDS(variables);

    gr_string_buffer out = {0};
    gr_error error = {0};
    bool rendered = gr_jinja_render_within(200000, input, variables, &out, &error);
    GR_HOLDS(rendered == (error.status == GR_OK) && rendered == (out.text != NULL));
    GR_HOLDS(gr_valid_length(error.message) == strlen(error.message));
    for (size_t at = 0; at < out.size; at += gr_character_length(out.text + at))
        GR_HOLDS(gr_character_length(out.text + at) > 0);
    gr_string_free(&out);
    return rendered || gr_fuzz_refused(&error, size > GR_JINJA_MOST_SOURCE ? "longer" : "line ");
}
