// Finds the cache's folder, and reads and writes its files.
#include "jit/disk_cache.h"

#include "base/hash.h"
#include "codegen/dialect.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_SECONDS = 30 * 24 * 60 * 60, KEPT_BYTES = 512 << 20, BUILDS_PER_SWEEP = 64 };

// The file is the code, the key, and this.
typedef struct footer {
    uint64_t code_bytes, checksum;
} footer;

static bool make_private_folder(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & 077) == 0 && access(path, W_OK) == 0;
}

static bool open_folder(gr_disk_cache *cache, gr_error *error) {
    const char *root = getenv("XDG_CACHE_HOME"), *below = "", *temporary = getenv("TMPDIR");
    if (!root || *root != '/') // the specification says to ignore a relative one
        root = getenv("HOME"), below = "/.cache";
    int room = (int)sizeof cache->folder;
    if (root && *root == '/' &&
        snprintf(cache->folder, (size_t)room, "%s%s/gradus/kernels", root, below) < room &&
        make_private_folder(cache->folder))
        return true;

    temporary = temporary && *temporary == '/' ? temporary : "/tmp";
    cache->temporary =
        snprintf(cache->folder, (size_t)room, "%s/gradus-XXXXXX", temporary) < room &&
        mkdtemp(cache->folder);
    if (!cache->temporary)
        *cache->folder = '\0';
    return cache->temporary ||
           gr_fail(error, GR_IO,
                   "there is no private folder for compiled kernels, in the user's cache or in %s",
                   temporary);
}

bool gr_read_rest(int file, gr_string_buffer *out) {
    char piece[1 << 14];
    ssize_t count;
    while ((count = read(file, piece, sizeof piece)) > 0 || (count < 0 && errno == EINTR))
        gr_string_append(out, piece, count > 0 ? (size_t)count : 0);
    return count == 0 && !out->failed;
}

static void cut_to_code(gr_string_buffer *file, size_t bytes) {
    file->text[file->size = bytes] = '\0';
}

static bool load(gr_disk_cache *cache) {
    gr_string_buffer *file = &cache->file;
    const gr_string_buffer *key = &cache->key;
    int descriptor = open(cache->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return false;
    bool read = gr_read_rest(descriptor, file);
    futimens(descriptor, NULL);
    close(descriptor);
    footer end;
    if (!read || file->size < key->size + sizeof end)
        return false;
    size_t body = file->size - sizeof end, code = body - key->size;
    memcpy(&end, file->text + body, sizeof end);
    if (end.code_bytes != code || end.checksum != gr_hash(0, file->text, body) ||
        memcmp(file->text + code, key->text, key->size) != 0)
        return false;
    cut_to_code(file, code);
    return true;
}

static bool save(gr_disk_cache *cache, gr_error *error) {
    gr_string_buffer *file = &cache->file;
    footer end = {.code_bytes = file->size};
    gr_string_append(file, cache->key.text, cache->key.size);
    end.checksum = gr_hash(0, file->text, file->size);
    gr_string_append(file, &end, sizeof end);
    if (!gr_string_ok(file, error))
        return false;

    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft-XXXXXX", cache->folder);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    errno = descriptor < 0 ? errno : ENOSPC; // which is what a short write means
    bool saved =
        descriptor >= 0 && write(descriptor, file->text, file->size) == (ssize_t)file->size;
    saved = descriptor >= 0 && close(descriptor) == 0 && saved && rename(draft, cache->path) == 0;
    if (!saved) {
        gr_fail(error, GR_IO, "cannot write %s: %s", cache->path, strerror(errno));
        unlink(draft);
    }
    cut_to_code(file, end.code_bytes);
    return saved;
}

// Those last used before `since`, or with 0, all. Returns the bytes of the others.
static int64_t delete_files(const gr_disk_cache *cache, time_t since) {
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return 0;
    int64_t left = 0;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!since || status.st_mtime < since)
            unlinkat(dirfd(folder), entry->d_name, 0);
        else
            left += status.st_size;
    }
    closedir(folder);
    return left;
}

// Halves the age that a file may have until the rest fit. It stops short of the last minute's,
// which another process may be about to load.
static void sweep(const gr_disk_cache *cache) {
    time_t now = time(NULL), age = KEPT_SECONDS;
    while (age > 60 && delete_files(cache, now - age) > KEPT_BYTES)
        age /= 2;
}

bool gr_build(gr_disk_cache *cache, const char *identity, const char *source,
              gr_translate *translate, const void *compiler, gr_error *error) {
    gr_string_clear(&cache->key);
    gr_string_clear(&cache->file);
    gr_string_printf(&cache->key, "%s\n", identity);
    gr_flatten(&cache->key, source);
    if (!gr_string_ok(&cache->key, error) || (!*cache->folder && !open_folder(cache, error)))
        return false;
    snprintf(cache->path, sizeof cache->path, "%s/%016" PRIx64, cache->folder,
             gr_hash(0, cache->key.text, cache->key.size));
    if (load(cache))
        return true;

    gr_string_clear(&cache->file);
    if (cache->builds++ % BUILDS_PER_SWEEP == 0)
        sweep(cache);
    if (!cache->temporary) // in case it has been deleted meanwhile
        make_private_folder(cache->folder);
    return translate(compiler, cache->key.text + strlen(identity) + 1, cache->folder, &cache->file,
                     error) &&
           save(cache, error);
}

void gr_close_disk_cache(gr_disk_cache *cache) {
    if (cache->temporary) {
        delete_files(cache, 0);
        rmdir(cache->folder);
    }
    gr_string_free(&cache->key);
    gr_string_free(&cache->file);
}
