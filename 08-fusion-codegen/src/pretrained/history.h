// Which types would round a matrix's fine-tune away. Weights that were once stored as q4_0 lie on
// its levels. Training moves them by a fraction of a level, and rounding to q4_0 again puts them
// back. So a matrix has a history, such as "q4_0 tuned", which each file that Gradus writes keeps.
#pragma once

#include "pretrained/model.h"

// The key of a parameter's history in a file's metadata.
gr_name gr_history_key(const char *name);

// As a parameter is loaded: notes the history that `file` has for it, and the type that it is in.
void gr_note_history(gr_language_model *model, const char *name, const gr_file *file,
                     const char *type);

// The history of the parameter whose values are now `weight`. NULL if it has none.
const char *gr_history_of(const gr_language_model *model, const char *name, gr_tensor *weight);

bool gr_would_lose_tuning(const char *history, const char *type);
