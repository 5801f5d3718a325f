// Hands `gradus` and a device to the tests of its commands. Those whose names start with "runs"
// compute on the device.
#include "probe.h"
#include "program/program.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: %s GRADUS DEVICE [PATTERN]\n", argv[0]);
        return 2;
    }
    probe found = probe_device(device = argv[2]);
    return found.exit_status
               ? found.exit_status
               : test_in_scratch_folder(argv[1], "tests/program/", argc > 3 ? argv[3] : "*");
}
