// Compound instructions on a device that runs each instruction at once.
#include "blend.h"

_Static_assert(sizeof(gr_instruction) <= 4 * sizeof(gr_view) + 40,
               "a primitive carries its own four views, and none for a compound");

int main(void) {
    return run_blend_tests("ref");
}
