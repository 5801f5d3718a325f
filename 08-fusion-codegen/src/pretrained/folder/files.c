// Jansson, between text_file.h and the safe writes.
#include "pretrained/folder/files.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/text_file.h"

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

json_t *gr_read_json(const char *path, gr_error *error) {
    size_t length;
    char *text = gr_read_json_text(path, &length, error);
    if (!text)
        return NULL;
    json_error_t fault;
    json_t *value = json_loadb(text, length, 0, &fault);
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

bool gr_write_json(const char *path, json_t *value, gr_error *error) {
    gr_output out = {0};
    bool done = (value || gr_fail(error, GR_NO_MEMORY, "out of memory for %s", path)) &&
                gr_output_open(&out, path, error);
    if (done) {
        json_dumpf(value, out.stream, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        fputc('\n', out.stream);
        done = gr_output_commit(&out, error);
    }
    json_decref(value);
    return done;
}

bool gr_check_choice(const json_t *object, const char *key, const char *allowed, gr_error *error) {
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return true;
    char text[64] = "|";
    size_t room = sizeof text - 3;
    size_t length = json_dumpb(value, text + 1, room, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    length = strnlen(text + 1, length < room ? length : room);
    memcpy(text + 1 + length, "|", 2);
    return strstr(allowed, text) ||
           gr_fail(error, GR_UNSUPPORTED, "%s is %.*s, and Gradus supports only %.*s", key,
                   (int)length, text + 1, (int)strcspn(allowed + 1, "|"), allowed + 1);
}
