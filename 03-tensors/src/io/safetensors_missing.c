// Stands in for safetensors_json.c in a build without Jansson.
#include "io/safetensors.h"

static bool refuse(gr_context *context) {
    return gr_fail(&context->error, GR_UNSUPPORTED,
                   "safetensors needs Jansson; install it (Debian: libjansson-dev) and rebuild");
}

bool gr_safetensors_parse(gr_file *file, const char *json, size_t length) {
    (void)json, (void)length;
    return refuse(file->context);
}

char *gr_safetensors_describe(gr_context *context, const gr_safetensors_contents *contents,
                              size_t *length) {
    (void)contents;
    *length = 0;
    refuse(context);
    return NULL;
}
