// Turns the caller's JSON into values, and takes a template through the phases.
#include "builtins.h"

#include <utf8proc.h>

// Whatever goes by characters relies on this check.
static value import_string(interpreter *j, const char *text, size_t size) {
    spend_on_bytes(j, size);
    for (size_t at = 0; at < size;) {
        int32_t code;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code);
        if (length < 0)
            gr_jinja_fail(j, "a string given to the template is not UTF-8");
        at += (size_t)length;
    }
    return span(text, text + size);
}

static value import(interpreter *j, json_t *json);

static value import_items(interpreter *j, json_t *json) {
    value v = empty(json_is_array(json) ? LIST : DICT);
    const char *key;
    json_t *item;
    gr_jinja_descend(j);
    for (size_t i = 0; i < json_array_size(json); i++)
        gr_jinja_push(j, &v, import(j, json_array_get(json, i)));
    json_object_foreach (json, key, item) {
        value name = import_string(j, key, strlen(key));
        gr_jinja_push(j, &v, gr_jinja_pair(j, name, import(j, item)));
    }
    ascend(j);
    return v;
}

static value import(interpreter *j, json_t *json) {
    if (json_is_string(json))
        return import_string(j, json_string_value(json), json_string_length(json));
    if (json_is_integer(json))
        return integer(json_integer_value(json));
    if (json_is_real(json))
        return real(json_real_value(json));
    if (json_is_boolean(json))
        return boolean(json_is_true(json));
    return json_is_null(json) ? empty(NONE) : import_items(j, json);
}

static scope *global_scope(interpreter *j, const json_t *variables) {
    scope *s = gr_jinja_new_scope(j, NULL);
    for (const builtin *function = gr_jinja_functions; function->name; function++)
        gr_jinja_bind(j, s, string(function->name), as_kind(FUNCTION, string(function->name)));
    if (variables && !json_is_object(variables))
        gr_jinja_fail(j, "the template's variables are not a JSON object");
    value dict = variables ? import(j, (json_t *)variables) : empty(DICT); // jansson lacks a const
    for (size_t i = 0; i < dict.size; i++)
        gr_jinja_bind(j, s, dict.items[i].items[0], dict.items[i].items[1]);
    return s;
}

static void render(interpreter *j, const char *source, const json_t *variables,
                   gr_string_buffer *out) {
    if (strlen(source) > GR_JINJA_MOST_SOURCE)
        gr_jinja_fail(j, "the template is longer than %d MiB", GR_JINJA_MOST_SOURCE >> 20);
    scope *globals = global_scope(j, variables);
    node *root = gr_jinja_parse(j, gr_jinja_lex(j, source));
    gr_jinja_analyze_scopes(j, root);
    value text = gr_jinja_render_scope(j, globals, root);
    gr_string_append(out, text.text, text.size);
}

// Apart from its caller, since a longjmp may spoil the locals of the function that called setjmp.
static bool try_to_render(interpreter *j, const char *source, const json_t *variables,
                          gr_string_buffer *out) {
    if (setjmp(j->way_out))
        return false;
    render(j, source, variables, out);
    return gr_string_ok(out, j->error);
}

bool gr_jinja_render_within(size_t steps, const char *source, const json_t *variables,
                            gr_string_buffer *out, gr_error *error) {
    interpreter j = {.most_steps = steps, .error = error};
    bool rendered = try_to_render(&j, source, variables, out);
    gr_jinja_free_all(&j);
    return rendered;
}

bool gr_jinja_render(const char *source, const json_t *variables, gr_string_buffer *out,
                     gr_error *error) {
    return gr_jinja_render_within(GR_JINJA_MOST_STEPS, source, variables, out, error);
}
