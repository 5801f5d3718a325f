// Nothing is replaced by accident.
#include "app/output.h"

#include "base/file.h"
#include "data/idx_names.h"
#include "pretrained/folder/files.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

// Whether `passes` holds for the path of any entry of the folder, and `other`.
static bool any_entry(const char *folder, bool (*passes)(const char *path, const char *other),
                      const char *other) {
    DIR *entries = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));)
        found = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
                (!passes || passes(gr_path_in(folder, entry->d_name).text, other));
    if (entries)
        closedir(entries);
    return found;
}

bool holds_something(const char *path) {
    return gr_is_folder(path) ? any_entry(path, NULL, NULL) : gr_output_would_lose(path);
}

bool may_replace(session *s, const char *path, bool resumable) {
    if (s->chosen.overwrite || !holds_something(path))
        return true;
    s->misused = true;
    return gr_fail(s->error, GR_INVALID,
                   "%.300s exists; %s--overwrite to replace it, or name another --out", path,
                   resumable ? "add --resume to go on with the run that wrote it, or " : "add ");
}

// Any file in a model's folder may belong to the model. A folder there does not.
static bool is_part_of(const char *input, const char *path, bool is_model) {
    return gr_same_file(input, path) ||
           (is_model ? !gr_is_folder(path) && any_entry(input, gr_same_file, path)
                     : gr_is_idx_file_of(input, path));
}

bool spares_input(session *s, const char *path) {
    const options *chosen = &s->chosen;
    const struct {
        const char *option, *path;
    } inputs[] = {{"--data", chosen->data},
                  {"--validation", chosen->validation},
                  {"--text", chosen->text},
                  {"--model", chosen->model},
                  {"--adapter", chosen->adapter},
                  // A run that is resumed has its weights from the checkpoint.
                  {"--init", chosen->resume ? NULL : chosen->init}};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        const char *input = inputs[i].path;
        if (input && is_part_of(input, path, input == chosen->model || input == chosen->adapter)) {
            s->misused = true;
            return gr_fail(s->error, GR_INVALID, "--out would overwrite %s; name another",
                           inputs[i].option);
        }
    }
    return true;
}

bool can_write(const char *path, gr_error *error) {
    gr_output trial;
    bool opened = gr_output_open(&trial, path, error);
    gr_output_abandon(&trial);
    return opened;
}
