// The `main` of a test program that has none. The linker takes this file only then.
#include "base/testing.h"

int main(void) {
    return gr_run_tests("tests/test_");
}
