// A checkpoint that holds something of its program's own too.
#pragma once

#include <gradus/checkpoint.h>
#include <gradus/file.h>

enum { GR_MOST_NOTES = 2 };

// All the names start with "gradus.", and gr_checkpoint_load passes them over. A tensor or a text
// that is NULL is left out.
gr_status gr_checkpoint_save_with(gr_optimizer *optimizer, const char *path, int64_t place,
                                  gr_named_tensor more, const gr_named_text notes[GR_MOST_NOTES]);
