// Hands `gradus` and a device to the tests of its commands.
#include "probe.h"
#include "program/program.h"

#include <stdio.h>

static int check_commands(void) {
    return check_usage() + check_classifiers() + check_language();
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: %s GRADUS DEVICE [PATTERN]\n", argv[0]);
        return 2;
    }
    probe found = probe_device(device = argv[2]);
    cmocka_set_test_filter(argc > 3 ? argv[3] : NULL);
    return found.exit_status ? found.exit_status : test_in_scratch_folder(argv[1], check_commands);
}
