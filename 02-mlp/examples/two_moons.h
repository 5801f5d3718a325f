// The two-moons problem of micrograd's demo: 100 points, and an MLP of 2-16-16-1 to part them.
#pragma once

#include "base/svg.h"

#include <gradus/mlp.h>

enum { MOON_POINTS = 100, MOON_STEPS = 200 };

typedef struct two_moons {
    gr_svg_point points[MOON_POINTS]; // labelled 0 or 1
    gr_tape *tape;
    gr_mlp *mlp;
    size_t mark; // the end of the parameters
} two_moons;

two_moons two_moons_create(void);
// Prints the tape's failure, if it has one. Returns true if it has none.
bool two_moons_destroy(two_moons *moons);

// Takes step number `step` of MOON_STEPS, on all the points. Returns the loss from before it.
double two_moons_step(two_moons *moons, int step);
// The class that the MLP gives to a place. `moons` is a two_moons.
int two_moons_classify(void *moons, double x, double y);
