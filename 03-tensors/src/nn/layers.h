// What the layers are made of, for this folder and for the loaders of pretrained models.
#pragma once

#include "nn/module.h"

struct gr_linear {
    gr_owned owned;
    char *name;
    gr_tensor *weight;
    gr_tensor *bias;            // or NULL
    gr_tensor *lora_a, *lora_b; // NULL without an adapter
    double lora_scale;
};

struct gr_embedding {
    gr_owned owned;
    gr_tensor *weight;
};

// ---- linear.c

// The linear layer whose weight is parameter `number`, or NULL.
gr_linear *gr_linear_at(const gr_module *module, size_t number);
