// Searches a folder for the files of an MNIST-like set.
#include "data/idx_names.h"

#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// The first group is the prefix, which tells one set from another.
#define NAME_PATTERN(split, kind)                                        \
    "^(.*[-_. ])?(" split ")[-_.]" kind "([-_.]idx[0-9]?([-_.]ubyte)?)?" \
    "( ?\\([0-9]+\\))?(\\.gz)?$"

typedef struct wanted_file {
    const char *pattern, *role, *usual_name;
} wanted_file;

static const wanted_file WANTED[] = {
    {NAME_PATTERN("train", "images"), "training images", "train-images-idx3-ubyte"},
    {NAME_PATTERN("train", "labels"), "training labels", "train-labels-idx1-ubyte"},
    {NAME_PATTERN("t10k|test", "images"), "test images", "t10k-images-idx3-ubyte"},
    {NAME_PATTERN("t10k|test", "labels"), "test labels", "t10k-labels-idx1-ubyte"},
};

typedef struct search {
    regex_t pattern;
    char *best; // the path chosen so far, or ""
    char prefix[NAME_MAX + 1];
} search;

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool join(char *path, const char *folder, const char *name, gr_error *error) {
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    if (snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) < PATH_MAX)
        return true;
    gr_fail(error, GR_IO, "the path is too long");
    return gr_error_prefix(error, "%s", folder);
}

// The shortest path has neither ".gz" nor " (1)". Ties must not depend on the folder's order.
static bool is_better(const char *path, const char *best) {
    if (!*best)
        return true;
    return strlen(path) == strlen(best) ? strcmp(path, best) < 0 : strlen(path) < strlen(best);
}

static bool consider(search *self, const char *path, const char *prefix, gr_error *error) {
    if (*self->best && strcmp(prefix, self->prefix) != 0)
        return gr_fail(error, GR_INVALID,
                       "%s and %s belong to different data sets: give each a folder of its own",
                       self->best, path);
    if (is_better(path, self->best)) {
        snprintf(self->best, PATH_MAX, "%s", path);
        snprintf(self->prefix, sizeof self->prefix, "%s", prefix);
    }
    return true;
}

static bool scan(search *self, const char *folder, bool descend, gr_error *error) {
    DIR *entries = opendir(folder);
    if (!entries) {
        if (errno == ENOTDIR)
            gr_fail(error, GR_INVALID, "not a folder: give the one that holds the four IDX files");
        gr_fail(error, GR_IO, "%s", strerror(errno));
        return gr_error_prefix(error, "%s", folder);
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        regmatch_t groups[2];
        if (name[0] == '.' || regexec(&self->pattern, name, 2, groups, 0) != 0)
            continue;
        char path[PATH_MAX];
        char prefix[NAME_MAX + 1];
        snprintf(prefix, sizeof prefix, "%.*s", (int)(groups[1].rm_eo - groups[1].rm_so), name);
        if (!join(path, folder, name, error))
            ok = false;
        else if (!is_folder(path))
            ok = consider(self, path, prefix, error);
        else if (descend)
            ok = scan(self, path, false, error);
    }
    closedir(entries);
    return ok;
}

static bool find_file(const char *folder, const wanted_file *wanted, char *path, gr_error *error) {
    search self = {.best = path};
    path[0] = '\0';
    if (regcomp(&self.pattern, wanted->pattern, REG_EXTENDED | REG_ICASE) != 0)
        return gr_fail(error, GR_NO_MEMORY, "out of memory");
    char raw[PATH_MAX];
    bool ok = scan(&self, folder, true, error) && join(raw, folder, "raw", error);
    if (ok && !*path && is_folder(raw))
        ok = scan(&self, raw, true, error);
    regfree(&self.pattern);
    if (!ok || *path)
        return ok;
    gr_fail(error, GR_IO, "the %s are missing: no file is named like %s or %s.gz", wanted->role,
            wanted->usual_name, wanted->usual_name);
    return gr_error_prefix(error, "%s", folder);
}

bool gr_idx_find(const char *folder, gr_idx_paths *train, gr_idx_paths *test, gr_error *error) {
    char *paths[] = {train->images, train->labels, test->images, test->labels};
    for (size_t i = 0; i < sizeof WANTED / sizeof WANTED[0]; i++)
        if (!find_file(folder, &WANTED[i], paths[i], error))
            return false;
    return true;
}

bool gr_is_idx_file_of(const char *folder, const char *path) {
    gr_idx_paths train, test;
    return gr_idx_find(folder, &train, &test, &(gr_error){0}) &&
           (gr_same_file(train.images, path) || gr_same_file(train.labels, path) ||
            gr_same_file(test.images, path) || gr_same_file(test.labels, path));
}
