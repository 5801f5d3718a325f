// Standard error, turned to a temporary file for a while.
#include "capture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *file;
static int original;

void capture_begin(void) {
    file = tmpfile();
    original = dup(STDERR_FILENO);
    if (!file || original < 0 || dup2(fileno(file), STDERR_FILENO) < 0) {
        perror("capturing standard error");
        exit(1);
    }
}

const char *capture_end(void) {
    static char text[4096];
    dup2(original, STDERR_FILENO);
    close(original);
    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    fclose(file);
    return text;
}
