// A resumed run interprets steps that one never stopped has long since compiled. Both must end with
// the same bytes. Arguments: GRADUS DEVICE
#include "probe.h"
#include "program/program.h"

#include <stdlib.h>

#define TRAIN "train --data samples/boats.csv --label kind --batch 17 "

TEST(the_moment_of_compiling_changes_no_byte) {
    setenv("GRADUS_FUSE", "always", 1);
    compute("losses", TRAIN "--steps 40 --out compiled");
    unsetenv("GRADUS_FUSE");
    compute("losses", TRAIN "--steps 40 --out straight");
    compute("losses", TRAIN "--steps 30 --out stopped");
    compute("losses", TRAIN "--steps 40 --out stopped --resume");
    assert_true(same_bytes("straight", "compiled"));
    assert_true(same_bytes("straight", "stopped"));
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    int status = probe_device(device = argv[2]).exit_status;
    return status ? status : test_in_scratch_folder(argv[1], __FILE__, "*");
}
