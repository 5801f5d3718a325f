// From a device's name to its back end.
#include "tensor/core.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// The first device of the driver that opens and is not emulated.
static gr_backend *open_real_device(const gr_driver *driver) {
    gr_error ignored = {0};
    gr_backend *backend = driver->open(0, &ignored);
    if (!backend || !backend->emulated)
        return backend;
    backend->ops->close(backend);
    return NULL;
}

static gr_backend *open_best(gr_error *error) {
    for (int preference = GR_PREFER_CUDA; preference > GR_PREFER_NEVER; preference--) {
        for (const gr_driver *const *driver = gr_drivers; *driver; driver++) {
            gr_backend *backend =
                (int)(*driver)->preference == preference ? open_real_device(*driver) : NULL;
            if (backend)
                return backend;
        }
    }
    gr_fail(error, GR_DEVICE, "no device could be opened");
    return NULL;
}

// The N of "<driver>:N"; 0 for the driver's name alone; −1 if `name` is neither.
static int device_number(const gr_driver *driver, const char *name) {
    size_t length = strlen(driver->name);
    if (strncmp(name, driver->name, length) != 0)
        return -1;
    if (name[length] == '\0')
        return 0;
    if (!driver->numbered || name[length] != ':' || !isdigit((unsigned char)name[length + 1]))
        return -1;
    char *end;
    long number = strtol(name + length + 1, &end, 10);
    return *end == '\0' && number <= INT32_MAX ? (int)number : -1;
}

gr_backend *gr_open_backend(const char *name, gr_error *error) {
    if (!name || strcmp(name, "auto") == 0)
        return open_best(error);

    char known[128] = "auto";
    for (const gr_driver *const *driver = gr_drivers; *driver; driver++) {
        int number = device_number(*driver, name);
        if (number >= 0) {
            gr_backend *backend = (*driver)->open(number, error);
            if (!backend)
                gr_error_prefix(error, "cannot open %s", name);
            return backend;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, ", %s%s", (*driver)->name,
                 (*driver)->numbered ? ":N" : "");
    }
    gr_fail(error, GR_DEVICE, "unknown device \"%.64s\"; this build has %s", name, known);
    return NULL;
}
