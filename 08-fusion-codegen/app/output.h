// What a command checks before it starts on work whose result goes to a file.
#pragma once

#include "app/session.h"

// Whether something could be lost there: it is a file or a folder, and not empty. A device, a pipe
// and this process's own standard output are written to, and never replaced.
bool holds_something(const char *path);

// Refuses a path that holds something, unless there is --overwrite. `resumable` is whether the
// command also has --resume.
bool may_replace(session *s, const char *path, bool resumable);

// Refuses a path that the command reads, by whatever links. No option allows that.
bool spares_input(session *s, const char *path);

// Fails now if the file could not be written later.
bool can_write(const char *path, gr_error *error);
