// Saving a module's weights, or the whole state of a training run. Both are safetensors files, and
// are replaced whole or not at all. Loading checks every name and shape before it changes anything.
#pragma once

#include <gradus/optimizer.h>

// The parameters under their names. The file must hold exactly the module's, in any real type.
// A checkpoint can be loaded as weights too. A parameter that is read-only, as a formatted one is,
// is saved as its values, and must have the file's values already.
GR_API gr_status gr_module_save(gr_module *module, const char *path);
GR_API gr_status gr_module_load(gr_module *module, const char *path);

// The weights of the optimizer's module, its settings and state, the context's random state, and
// `place`: where the run is in its data, such as the number of batches it has seen. Loaded into the
// same model and kind of optimizer, the run goes on as if it had never stopped. Loading zeroes the
// gradients.
GR_API gr_status gr_checkpoint_save(gr_optimizer *optimizer, const char *path, int64_t place);
GR_API gr_status gr_checkpoint_load(gr_optimizer *optimizer, const char *path, int64_t *place);
