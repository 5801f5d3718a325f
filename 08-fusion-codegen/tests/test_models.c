// Pretrained models: their files, their settings and their adapters, and the commands that write
// them. Argument: GRADUS
#include "program/program.h"

int main(int argc, char **argv) {
    device = "cpu";
    return argc >= 2 ? test_in_scratch_folder(argv[1], "tests/models/", argc > 2 ? argv[2] : "*")
                     : 2;
}
