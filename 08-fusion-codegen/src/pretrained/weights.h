// The files that hold a model's tensors, and the decoder that is built from them.
#pragma once

#include "pretrained/model.h"

enum { GR_MOST_SHARDS = 256 };

// Set `model` and zero the rest.
typedef struct gr_shards {
    gr_language_model *model;
    gr_file *files[GR_MOST_SHARDS];
    bool *used[GR_MOST_SHARDS]; // for each tensor of each file
    int count;
} gr_shards;

// Opens one more file. NULL after a failure.
gr_file *gr_add_shard(gr_shards *shards, const char *path);
void gr_close_shards(gr_shards *shards);

// Marks the tensor as used, and returns the file that has it, or NULL.
gr_file *gr_take_tensor(gr_shards *shards, const char *name);

// Decides whether the head is separate, and then checks that the files have each tensor that
// `config` calls for, and no other. It takes no memory for weights.
bool gr_check_shards(gr_shards *shards, gr_gpt_config *config);

// After that check, gives the model its module and its decoder.
bool gr_load_shards(gr_shards *shards, const gr_gpt_config *config);
