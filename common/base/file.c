// Safe file writes, through a temporary file and a rename.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

// Writes the folder of `sibling`, then `name`, to `path`, which may be `sibling` itself.
static bool path_beside(char *path, const char *sibling, const char *name) {
    const char *slash = strrchr(sibling, '/');
    size_t folder = slash && name[0] != '/' ? (size_t)(slash - sibling) + 1 : 0;
    size_t bytes = strlen(name) + 1;
    if (folder + bytes > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(path, sibling, folder);
    memcpy(path + folder, name, bytes);
    return true;
}

// Unlike realpath, this also follows a link to a file that does not exist yet.
static bool follow_links(char *path) {
    for (int hop = 0; hop < MAX_LINKS; hop++) {
        char link[PATH_MAX];
        ssize_t length = readlink(path, link, sizeof link - 1);
        if (length < 0)
            return true;
        link[length] = '\0';
        if (!path_beside(path, path, link))
            return false;
    }
    errno = ELOOP;
    return false;
}

static bool is_same_file(FILE *stream, const struct stat *file) {
    struct stat other;
    return fstat(fileno(stream), &other) == 0 && other.st_dev == file->st_dev &&
           other.st_ino == file->st_ino;
}

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

static descriptor_path path_of(int file) {
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file);
    return path;
}

// Finds a free name beside the target, for the file `nameless` or, if that is −1, for a new one.
// Returns the file, or −1.
static int name_temporary(gr_output *out, int nameless) {
    for (unsigned attempt = 0;; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".gradus-%ld-%u.tmp", (long)getpid(), attempt);
        if (!path_beside(out->temporary, out->target, name))
            return -1;
        int file = nameless;
        if (nameless < 0)
            file = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        else if (linkat(AT_FDCWD, path_of(file).text, AT_FDCWD, out->temporary, AT_SYMLINK_FOLLOW))
            file = -1;
        if (file >= 0)
            return file;
        out->temporary[0] = '\0';
        if (errno != EEXIST)
            return -1;
    }
}

// Where it can, the file has no name until it is whole, so a killed process leaves nothing behind.
static int open_temporary(gr_output *out) {
    char folder[PATH_MAX];
    if (!path_beside(out->target, "", out->path) || !follow_links(out->target) ||
        !path_beside(folder, out->target, "."))
        return -1;
    int file = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (file >= 0 && access(path_of(file).text, F_OK) == 0)
        return file;
    if (file >= 0)
        close(file);
    return name_temporary(out, -1);
}

// Returns the descriptor to write to, or -1 with the cause in errno.
static int open_descriptor(gr_output *out) {
    struct stat old;
    if (stat(out->path, &old) != 0)
        return errno == ENOENT && out->path[0] ? open_temporary(out) : -1;

    // Sharing the descriptor keeps what `program > log` has printed already.
    FILE *shared = is_same_file(stdout, &old) ? stdout : is_same_file(stderr, &old) ? stderr : NULL;
    if (shared) {
        fflush(shared);
        return fcntl(fileno(shared), F_DUPFD_CLOEXEC, 0);
    }
    if (!S_ISREG(old.st_mode))
        return open(out->path, O_WRONLY | O_CLOEXEC);

    // A rename would replace even a file that its owner has made read-only.
    int file = access(out->path, W_OK) == 0 ? open_temporary(out) : -1;
    if (file >= 0)
        fchmod(file, old.st_mode & 0777); // refused where the file system has no permissions
    return file;
}

static bool fail_to_write(gr_output *out, const char *path, gr_error *error) {
    gr_fail(error, GR_IO, "%s", strerror(errno ? errno : EIO));
    gr_output_abandon(out);
    return gr_error_prefix(error, "cannot write '%s'", path);
}

bool gr_output_open(gr_output *out, const char *path, gr_error *error) {
    *out = (gr_output){0};
    int file = path_beside(out->path, "", path) ? open_descriptor(out) : -1;
    if (file < 0)
        return fail_to_write(out, path, error);
    out->stream = fdopen(file, "wb");
    if (!out->stream) {
        fail_to_write(out, path, error);
        close(file);
    }
    return out->stream != NULL;
}

// Makes the rename outlast a power cut, where the file system allows.
static void sync_folder_of(const char *path) {
    char folder[PATH_MAX];
    int file = path_beside(folder, path, ".") ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        fsync(file);
        close(file);
    }
}

bool gr_output_commit(gr_output *out, gr_error *error) {
    bool replacing = out->target[0] != '\0';
    FILE *stream = out->stream;
    // errno may have changed since a write failed. One more write brings the cause back.
    if (replacing && ferror(stream)) {
        errno = 0;
        fputc(0, stream);
    }
    if (fflush(stream) != 0 || ferror(stream) || (replacing && fsync(fileno(stream)) != 0) ||
        (replacing && !out->temporary[0] && name_temporary(out, fileno(stream)) < 0))
        return fail_to_write(out, out->path, error);
    out->stream = NULL;
    if (fclose(stream) != 0 || (replacing && rename(out->temporary, out->target) != 0))
        return fail_to_write(out, out->path, error);
    out->temporary[0] = '\0';
    if (replacing)
        sync_folder_of(out->target);
    return true;
}

void gr_output_abandon(gr_output *out) {
    if (out->stream)
        fclose(out->stream);
    if (out->temporary[0])
        unlink(out->temporary);
    out->stream = NULL;
    out->temporary[0] = '\0';
}

bool gr_output_would_lose(const char *path) {
    struct stat old;
    return stat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0 &&
           !is_same_file(stdout, &old) && !is_same_file(stderr, &old);
}

bool gr_output_spares_others(const char *path, const char *pattern, gr_error *error) {
    if (!gr_output_would_lose(path))
        return true;
    char start[8192 + 1] = "";
    FILE *file = fopen(path, "rb");
    if (file) {
        start[fread(start, 1, sizeof start - 1, file)] = '\0';
        fclose(file);
    }
    return fnmatch(pattern, start, 0) == 0 ||
           gr_fail(error, GR_INVALID,
                   "%.300s exists, and is no earlier result of this kind; add --overwrite to "
                   "replace it, or name another file",
                   path);
}

bool gr_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
