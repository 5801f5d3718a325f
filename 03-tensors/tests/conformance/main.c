// Hands a device to the conformance suite by name.
#include "conformance.h"

#include <string.h>

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s DEVICE [PATTERN]\n", argv[0]);
        return 2;
    }
    gr_error error = {0};
    gr_backend *backend = gr_open_backend(argv[1], &error);
    if (backend)
        return run_conformance(backend, argc == 3 ? argv[2] : NULL) != 0;

    // A name that no driver knows is a mistake, which a skip would hide.
    bool absent = error.status == GR_DEVICE && !strstr(error.message, "unknown device");
    fprintf(stderr, "%s%s\n", absent ? "skipped: " : "", error.message);
    return absent ? GR_TEST_SKIPPED : 1;
}
