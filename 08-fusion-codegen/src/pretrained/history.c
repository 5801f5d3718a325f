// A history is kept as three flags, and written as words.
#include "pretrained/history.h"

#include "base/alloc.h"
#include "pretrained/folder/settings.h"

#include <gradus/quantize.h>

#include <string.h>

enum { WAS_Q4_0 = 1, WAS_Q8_0 = 2, TUNED = 4 };

gr_name gr_history_key(const char *name) {
    gr_name key;
    snprintf(key.text, sizeof key.text, "gradus.history.%.200s", name);
    return key;
}

static int flags_of(const char *words) {
    return (strstr(words, "q4_0") ? WAS_Q4_0 : 0) | (strstr(words, "q8_0") ? WAS_Q8_0 : 0) |
           (strstr(words, "tuned") ? TUNED : 0);
}

void gr_note_history(gr_language_model *model, const char *name, const gr_file *file,
                     const char *type) {
    const char *words =
        gr_metadata_string(gr_file_metadata(file, gr_history_key(name).text), 0, NULL);
    int flags = flags_of(type) | (words ? flags_of(words) : 0);
    if (!(flags & ~TUNED))
        return;
    if (!model->histories)
        model->histories = json_object();
    gr_setting_put(model->histories, name, json_integer(flags), &model->context->error);
}

// A weight of q4_0 or q8_0 is an f16 scale of 11 significant bits times a level of at most 7. That
// leaves the last 6 of an f32's 24 bits at zero, until an update is added.
static bool has_update(gr_tensor *weight) {
    float *values = gr_weight_format_of(weight) ? NULL : gr_read_floats(weight);
    uint32_t bits = 0;
    for (int64_t i = 0, count = values ? gr_count(weight) : 0; i < count && bits % 64 == 0; i++)
        memcpy(&bits, &values[i], sizeof bits);
    gr_free(values);
    return bits % 64 != 0;
}

const char *gr_history_of(const gr_language_model *model, const char *name, gr_tensor *weight) {
    static const char *const words[] = {NULL, "q4_0",       "q8_0",       "q4_0 q8_0",
                                        NULL, "q4_0 tuned", "q8_0 tuned", "q4_0 q8_0 tuned"};
    json_int_t flags = json_integer_value(json_object_get(model->histories, name));
    if (flags != 0 && !(flags & TUNED) && has_update(weight))
        flags |= TUNED;
    return words[flags];
}

bool gr_would_lose_tuning(const char *history, const char *type) {
    return history && strstr(history, "tuned") && strstr(history, type);
}
