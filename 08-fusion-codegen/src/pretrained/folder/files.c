// Jansson, between text_file.h and the safe writes.
#include "pretrained/folder/files.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

gr_path gr_path_in(const char *folder, const char *name) {
    gr_path path;
    bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
    snprintf(path.text, sizeof path.text, "%s%s%s", folder, has_slash ? "" : "/", name);
    return path;
}

bool gr_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0;
}

bool gr_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool gr_make_folder(const char *path, gr_error *error) {
    if (mkdir(path, 0777) == 0)
        return true;
    int cause = errno;
    return gr_is_folder(path) ||
           gr_fail(error, GR_IO, "cannot make the folder '%s': %s", path, strerror(cause));
}

// Python's integers have no limit, and transformers writes 10³⁰ for "no longest length". Jansson
// stops at the end of such a number, and takes it as a real once its last two digits are "e2".
static json_t *parse(char *text, size_t length, json_error_t *fault) {
    enum { MOST_HUGE_INTEGERS = 8 };
    for (int mended = 0;; mended++) {
        json_t *value = json_loadb(text, length, 0, fault);
        if (value || mended == MOST_HUGE_INTEGERS || strstr(fault->text, "too big") != fault->text)
            return value;
        memcpy(text + fault->position - 2, (char[]){'e', '2'}, 2);
    }
}

json_t *gr_read_json(const char *path, gr_error *error) {
    size_t length;
    char *text = gr_read_json_text(path, &length, error);
    if (!text)
        return NULL;
    json_error_t fault;
    json_t *value = parse(text, length, &fault);
    gr_free(text);
    if (json_is_object(value))
        return value;
    if (value)
        gr_fail(error, GR_FORMAT, "%s: it is no JSON object", path);
    else if (json_error_code(&fault) == json_error_out_of_memory)
        gr_no_memory(error);
    else
        gr_fail(error, GR_FORMAT, "%s: line %d: %s", path, fault.line, fault.text);
    json_decref(value);
    return NULL;
}

char *gr_json_text(const json_t *value, size_t digits) {
    size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(digits);
    size_t length = json_dumpb(value, NULL, 0, flags);
    char *text = length > 0 ? gr_alloc(length + 1, 1) : NULL;
    if (text)
        json_dumpb(value, text, length, flags);
    return text;
}

// 15 digits write 1e-5 as people do, and 17 keep any number exactly.
static size_t digits_for(const json_t *value) {
    char *text = gr_json_text(value, 15);
    json_t *again = text ? json_loads(text, 0, NULL) : NULL;
    size_t digits = json_equal(again, value) ? 15 : 17;
    json_decref(again);
    gr_free(text);
    return digits;
}

bool gr_write_json(const char *path, json_t *value, gr_error *error) {
    gr_output out = {0};
    bool done = (value || gr_fail(error, GR_NO_MEMORY, "out of memory for %s", path)) &&
                gr_output_open(&out, path, error);
    if (done) {
        json_dumpf(value, out.stream, JSON_INDENT(2) | JSON_REAL_PRECISION(digits_for(value)));
        fputc('\n', out.stream);
        done = gr_output_commit(&out, error);
    }
    json_decref(value);
    return done;
}
