// Opens a device once, to see whether a test can run.
#include "probe.h"

#include "base/testing.h"
#include "tensor/core.h"

#include <stdlib.h>
#include <string.h>

probe probe_device(const char *name) {
    gr_error error = {0};
    gr_backend *backend = gr_open_backend(name, &error);
    if (backend) {
        probe found = {0, backend->has_f64};
        if (backend->emulated && getenv("GRADUS_HARDWARE_ONLY")) {
            fprintf(stderr, "skipped: %s is emulated\n", name);
            found.exit_status = GR_TEST_SKIPPED;
        }
        backend->ops->close(backend);
        return found;
    }
    // A name that no driver knows is a mistake, which a skip would hide.
    bool absent = error.status == GR_DEVICE && !strstr(error.message, "unknown device");
    fprintf(stderr, "%s%s\n", absent ? "skipped: " : "", error.message);
    return (probe){.exit_status = absent ? GR_TEST_SKIPPED : 1};
}
