// The transformer block, for the models that stack it.
#pragma once

#include "nn/parts.h"

// gr_block_create with other starting weights, inside another call's frame.
gr_block *gr_block_build(gr_module *module, const char *name, int64_t width, int heads,
                         gr_deviations deviations);

// gr_block_forward as one of the layers of a call. Its temporaries stay in the caller's scope.
gr_tensor *gr_block_apply(const gr_block *block, gr_tensor *x, double dropout,
                          gr_decoding *decoding);
