// What `generate` and `chat` share: from options to settings, and from a completion to output.
#pragma once

#include "app/session.h"
#include "base/progress.h"

#include <gradus/generate.h>

#include <signal.h>

// Starts zeroed but for the session, and must stay where it is.
typedef struct speaker {
    session *s;
    gr_language_model *model;
    gr_generation_config config;
    gr_chat *chat;                          // NULL for a plain text
    const char *echo;                       // NULL, or what to print before the first piece
    const volatile sig_atomic_t *must_stop; // NULL, or a flag that ends the text
    gr_progress progress;
} speaker;

// Checks the options and opens the model, and a chat with any --system if `chats`.
bool open_speaker(speaker *self, bool chats);

// Continues `prompt` or replies to it, and prints the result as it comes. NULL after a failure.
const gr_completion *speak(speaker *self, const char *prompt);
