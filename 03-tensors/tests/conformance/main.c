// Hands a device to the conformance suite by name.
#include "conformance.h"
#include "probe.h"

int main(int argc, char **argv) {
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s DEVICE [PATTERN]\n", argv[0]);
        return 2;
    }
    probe found = probe_device(argv[1]);
    if (found.exit_status != 0)
        return found.exit_status;
    gr_backend *backend = gr_open_backend(argv[1], &(gr_error){0});
    return !backend || run_conformance(backend, argc == 3 ? argv[2] : NULL) != 0;
}
