// The little that all commands share.
#include "app/session.h"

#include "base/alloc.h"

#include <math.h>
#include <stdarg.h>
#include <unistd.h>

void say(const session *s, const char *format, ...) {
    if (!s->leads)
        return;
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
}

bool misuse(session *s, const char *message) {
    s->misused = true;
    return gr_fail(s->error, GR_INVALID, "%s", message);
}

void print_json(session *s, json_t *object) {
    if (!object) {
        gr_out_of_memory(s->context);
    } else if (gr_ok(s->context)) {
        // JSON escapes only the first 32 control characters, and a terminal obeys others too.
        json_dumpf(object, stdout,
                   JSON_REAL_PRECISION(9) | (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0));
        putchar('\n');
    }
    json_decref(object);
}

static json_t *appended(json_t *list, json_t *item) {
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *json_of_reals(const double *values, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; i < count; i++)
        list = appended(list, isfinite(values[i]) ? json_real(values[i]) : json_null());
    return list;
}

json_t *json_of_ids(const int32_t *ids, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = appended(list, json_integer(ids[i]));
    return list;
}

void *take_memory(session *s, int64_t count, size_t size) {
    void *memory = gr_alloc((size_t)count, size);
    return memory ? memory : gr_out_of_memory(s->context);
}
