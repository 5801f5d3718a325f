// From a device's name to its back end.
#include "tensor/core.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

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

// The DEVICE of "<driver>:DEVICE"; "auto" for the driver's name alone; NULL if `name` is neither.
static const char *wrapped_device(const gr_driver *driver, const char *name) {
    size_t length = strlen(driver->name);
    if (strncmp(name, driver->name, length) != 0)
        return NULL;
    return name[length] == ':' ? name + length + 1 : name[length] ? NULL : "auto";
}

static gr_backend *open_named(const char *name, bool may_wrap, gr_error *error) {
    if (!name || strcmp(name, "auto") == 0)
        return gr_open_best(gr_drivers, 0, error);

    char known[128] = "auto";
    for (const gr_driver *const *driver = gr_drivers; *driver; driver++) {
        bool wraps = (*driver)->open_over != NULL;
        if (wraps && !may_wrap)
            continue;
        if (wraps && wrapped_device(*driver, name)) {
            gr_backend *device = open_named(wrapped_device(*driver, name), false, error);
            return device ? (*driver)->open_over(device, error) : NULL;
        }
        int number = device_number(*driver, name);
        if (number >= 0) {
            gr_backend *backend = (*driver)->open(number, error);
            if (!backend)
                gr_error_prefix(error, "cannot open %s", name);
            return backend;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, ", %s%s", (*driver)->name,
                 wraps                 ? ":DEVICE"
                 : (*driver)->numbered ? ":N"
                                       : "");
    }
    gr_fail(error, GR_DEVICE, "unknown device \"%.64s\"; this build has %s", name, known);
    return NULL;
}

gr_backend *gr_open_backend(const char *name, gr_error *error) {
    return open_named(name, true, error);
}
