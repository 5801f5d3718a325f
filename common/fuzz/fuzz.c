// Hands each input to the target, in a scratch folder.
#include "fuzz/fuzz.h"

#include "base/alloc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint64_t gr_fuzz_accepted;

static char folder[] = "/tmp/gradus-fuzz-XXXXXX";

void gr_fuzz_fail(const char *claim, const char *file, int line) {
    fprintf(stderr, "%s:%d: it does not hold that %s\n", file, line, claim);
    abort();
}

bool gr_fuzz_refused(gr_error *error, const char *path) {
    bool sound = (error->status == GR_FORMAT || error->status == GR_UNSUPPORTED ||
                  error->status == GR_INVALID) &&
                 strstr(error->message, path);
    if (!sound)
        fprintf(stderr, "status %d: %s\n", error->status, error->message);
    GR_HOLDS(sound);
    *error = (gr_error){0};
    return false;
}

void gr_fuzz_write(const char *name, const char *bytes, size_t size) {
    unlink(name); // emptying it instead would make the file system wait for the disk
    int file = open(name, O_WRONLY | O_CREAT, 0600);
    GR_HOLDS(file >= 0 && write(file, bytes, size) == (ssize_t)size && close(file) == 0);
}

int gr_fuzz_write_parts(const char *const *names, int count, const char *input, size_t size) {
    static const char mark[] = "\n====\n";
    const char *end = input + size;
    int written = 0;
    for (; input && written < count; written++) {
        const char *cut = memmem(input, (size_t)(end - input), mark, sizeof mark - 1);
        gr_fuzz_write(names[written], input, (size_t)((cut ? cut : end) - input));
        input = cut ? cut + sizeof mark - 1 : NULL;
    }
    for (int i = written; i < count; i++)
        unlink(names[i]);
    return written;
}

static void remove_folder(void) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static bool started;
    if (!started)
        GR_HOLDS(mkdtemp(folder) && chdir(folder) == 0 && atexit(remove_folder) == 0);
    started = true;
    char *input = gr_alloc(size + 1, 1);
    GR_HOLDS(input);
    if (size)
        memcpy(input, bytes, size);
    gr_fuzz_accepted += gr_fuzz_one(input, size);
    gr_free(input);
    return 0;
}
