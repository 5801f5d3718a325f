// Runs the back end's own tests on the device that the argument names.
#include "backend/checks.h"
#include "probe.h"

int main(int argc, char **argv) {
    const char *device = argc > 1 ? argv[1] : "vulkan:0";
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    int status = probe_device(device).exit_status;
    if (status != 0)
        return status;
    context = gr_open(device);
    reference = gr_open("ref");
    int failed = check_gpu_paths() + check_functions() + check_limits() + check_step();
    gr_close(context);
    gr_close(reference);
    return failed != 0;
}
