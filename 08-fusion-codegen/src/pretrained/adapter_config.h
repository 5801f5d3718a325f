// adapter_config.json, as peft reads it for LoRA. A failure names the setting.
#pragma once

#include "pretrained/family.h"
#include "pretrained/folder/settings.h"

// Refuses the settings that Gradus does not implement.
bool gr_check_adapter_config(const json_t *config, gr_error *error);

// A layer's adapter adds (alpha / rank) · B·A to its weight. With a rank of 0 it has none.
typedef struct gr_lora_sizes {
    int64_t rank;
    double alpha;
} gr_lora_sizes;

// What settings that have passed that check ask for a linear layer, named as in transformers.
gr_lora_sizes gr_lora_sizes_of(const json_t *config, const gr_family *family, const char *layer,
                               gr_error *error);
