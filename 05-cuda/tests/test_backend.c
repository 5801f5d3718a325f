// Runs the back end's own tests on the device that the argument names.
#include "backend/suite.h"
#include "probe.h"

int main(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "gpusim:0";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    probe found = probe_device(device);
    if (found.exit_status != 0)
        return found.exit_status;
    context = gr_open(device);
    reference = gr_open("ref");
    int failed = check_gpu_paths() + check_stream();
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
