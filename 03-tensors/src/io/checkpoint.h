// A checkpoint that holds something of its program's own too.
#pragma once

#include <gradus/checkpoint.h>
#include <gradus/file.h>

// Both names start with "gradus.", and gr_checkpoint_load passes them over. One that is NULL is
// left out.
gr_status gr_checkpoint_save_with(gr_optimizer *optimizer, const char *path, int64_t place,
                                  gr_named_tensor more, gr_named_text note);
