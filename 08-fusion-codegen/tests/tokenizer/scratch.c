// The folder and the context of the tokenizer's tests.
#include "scratch.h"

#include "base/alloc.h"
#include "base/string_buffer.h"

#include <stdlib.h>
#include <string.h>

gr_context *context;
char folder[PATH_MAX];
static gr_string_buffer spelt;

int enter_scratch(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gradus-tokenizer-XXXXXX", parent ? parent : "/tmp");
    context = gr_open("ref");
    return !mkdtemp(folder);
}

int leave_scratch(void **state) {
    (void)state;
    gr_close(context);
    gr_remove_folder(folder);
    gr_string_free(&spelt);
    return 0;
}

static char *with_quotes(const char *json) {
    char *text = gr_copy_string(json);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return text;
}

json_t *parse(const char *json) {
    char *text = with_quotes(json);
    json_t *value = json_loads(text, 0, NULL);
    gr_free(text);
    assert_non_null(value);
    return value;
}

void put_text(const char *name, const char *text) {
    gr_path path = gr_path_in(folder, name);
    remove(path.text); // emptying it instead would make the file system wait for the disk
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

void put_json(const char *name, const char *json) {
    char *text = with_quotes(json);
    put_text(name, text);
    gr_free(text);
}

void put_tiny(const char *changes) {
    json_t *changed = parse(changes);
    json_t *file = json_load_file(
        gr_source_path(GR_SOURCE_DIR "/tests/samples/tiny-gpt2/tokenizer.json"), 0, NULL);
    assert_int_equal(json_object_update_recursive(file, changed), 0);
    char *text = json_dumps(file, 0);
    put_text("tokenizer.json", text);
    free(text);
    json_decref(file);
    json_decref(changed);
}

gr_tokenizer *open_folder(void) {
    gr_tokenizer *tokenizer = gr_tokenizer_open(context, folder);
    assert_string_equal(gr_error_message(context), "");
    return tokenizer;
}

const char *spell(const gr_tokenizer *tokenizer, const int32_t *ids, size_t count) {
    assert_string_equal(gr_error_message(context), "");
    gr_string_clear(&spelt);
    for (size_t i = 0; i < count; i++)
        gr_string_printf(&spelt, "[%s]", gr_tokenizer_id_to_token(tokenizer, ids[i]));
    return spelt.text;
}

const char *tokens_of(gr_tokenizer *tokenizer, const char *text) {
    size_t count;
    const int32_t *ids = gr_tokenizer_encode(tokenizer, text, true, &count);
    return spell(tokenizer, ids, count);
}

void assert_refused(const char *words) {
    assert_contains(gr_error_message(context), words);
    gr_clear_error(context);
}
