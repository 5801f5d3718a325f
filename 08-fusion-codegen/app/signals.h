// How a training run meets signals.
#pragma once

#include <stdbool.h>

// From here on Ctrl-C, SIGTERM and SIGHUP only ask for a stop. A second Ctrl-C ends the program.
void catch_interruptions(void);
bool is_interrupted(void);

// Whether standard output is a pipe that nobody reads any more.
bool reader_has_left(void);
