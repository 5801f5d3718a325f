// Finds a compiler, and runs it.
#include "jit/command.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// The file's size and date stand for its version, which would take a process to ask for.
static bool adopt(gr_command *command) {
    struct stat status;
    if (stat(command->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        access(command->path, X_OK) != 0)
        return false;
    size_t room = sizeof command->identity;
    size_t used = (size_t)snprintf(command->identity, room, "%s %lld %lld", command->path,
                                   (long long)status.st_size, (long long)status.st_mtime);
    for (const char *const *option = command->options; *option && used < room; option++)
        used += (size_t)snprintf(command->identity + used, room - used, " %s", *option);
    return true;
}

// The working directory is not searched, even if the PATH names it.
static bool find(gr_command *command, const char *name) {
    if (strchr(name, '/'))
        return snprintf(command->path, PATH_MAX, "%s", name) < PATH_MAX && adopt(command);
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        if (*folder == '/' &&
            snprintf(command->path, PATH_MAX, "%.*s/%s", length, folder, name) < PATH_MAX &&
            adopt(command))
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool gr_find_command(gr_command *command, const char *variable, const char *const *names,
                     gr_error *error) {
    const char *chosen = getenv(variable), *last = "";
    if (chosen && *chosen)
        return find(command, chosen) ||
               gr_fail(error, GR_UNSUPPORTED, "%s is \"%s\", which is no program", variable,
                       chosen);
    for (; *names; last = *names++)
        if (find(command, *names))
            return true;
    return gr_fail(error, GR_UNSUPPORTED, "there is no %s on the PATH, and %s is not set", last,
                   variable);
}

static int make_file(const char *folder, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/draft-XXXXXX", folder);
    return mkostemp(path, O_CLOEXEC);
}

static int make_nameless_file(const char *folder) {
    char path[PATH_MAX];
    int file = make_file(folder, path);
    if (file >= 0)
        unlink(path);
    return file;
}

// Returns 0, or an errno if it could not be started.
static int run(const gr_command *command, int input, int log, const char *output, bool *succeeded) {
    const char *arguments[GR_MOST_OPTIONS + 3] = {command->path, "-o", output};
    memcpy((void *)(arguments + 3), (const void *)command->options, sizeof command->options);
    posix_spawn_file_actions_t actions;
    pid_t child;
    int failure = posix_spawn_file_actions_init(&actions), status = 0;
    if (failure)
        return failure;
    for (int stream = 0; stream <= 2 && !failure; stream++)
        failure = posix_spawn_file_actions_adddup2(&actions, stream ? log : input, stream);
    if (!failure)
        failure =
            posix_spawn(&child, command->path, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    // A program that ignores SIGCHLD gets no status. Then the output has to tell.
    while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    *succeeded = !failure && status == 0;
    return failure;
}

static bool complain(const gr_command *command, int log, gr_error *error) {
    gr_string_buffer said = {0};
    lseek(log, 0, SEEK_SET);
    gr_read_rest(log, &said);
    const char *text = said.size ? said.text : "it gave no reason", *at = strstr(text, "error");
    while (at && at > text && at[-1] != '\n')
        at--;
    text = at ? at : text;
    gr_fail(error, GR_UNSUPPORTED, "%s failed: %.*s", command->path, (int)strcspn(text, "\n"),
            text);
    gr_string_free(&said);
    return false;
}

static bool read_output(const char *path, gr_string_buffer *code) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool read = file >= 0 && gr_read_rest(file, code) && code->size > 0;
    if (file >= 0)
        close(file);
    return read;
}

bool gr_run_command(const void *compiler, const char *source, const char *folder,
                    gr_string_buffer *code, gr_error *error) {
    const gr_command *command = compiler;
    char output[PATH_MAX];
    const int files[] = {make_nameless_file(folder), make_nameless_file(folder),
                         make_file(folder, output)};
    ssize_t length = (ssize_t)strlen(source);
    errno = files[0] < 0 || files[1] < 0 || files[2] < 0 ? errno : ENOSPC; // for a short write
    bool done = files[0] >= 0 && files[1] >= 0 && files[2] >= 0 &&
                pwrite(files[0], source, (size_t)length, 0) == length;
    if (!done) {
        gr_fail(error, GR_IO, "cannot write in %s: %s", folder, strerror(errno));
    } else {
        int failure = run(command, files[0], files[1], output, &done);
        done = failure ? gr_fail(error, GR_UNSUPPORTED, "cannot start %s: %s", command->path,
                                 strerror(failure))
                       : (done && read_output(output, code)) ||
                             (gr_string_ok(code, error) && complain(command, files[1], error));
    }
    for (int i = 0; i < 3; i++)
        if (files[i] >= 0)
            close(files[i]);
    if (files[2] >= 0)
        unlink(output);
    return done;
}
