// Times each two-moons step, and prints all that a peer needs to repeat the same work, as JSON.
#include "two_moons.h"

#include "base/clock.h"

#include <stdio.h>

int main(void) {
    two_moons moons = two_moons_create();
    printf("{\"points\": [");
    for (int i = 0; i < MOON_POINTS; i++)
        printf("%s[%.17g, %.17g, %d]", i ? ", " : "", moons.points[i].x, moons.points[i].y,
               moons.points[i].label);
    printf("],\n \"parameters\": [");
    for (size_t i = 0; i < gr_mlp_parameter_count(moons.mlp); i++)
        printf("%s%.17g", i ? ", " : "", gr_value_data(gr_mlp_parameters(moons.mlp)[i]));
    printf("],\n \"steps\": [");
    for (int step = 0; step < MOON_STEPS; step++) {
        double start = gr_seconds();
        double loss = two_moons_step(&moons, step);
        double seconds = gr_seconds() - start;
        printf("%s\n  {\"loss\": %.17g, \"seconds\": %.9f}", step ? "," : "", loss, seconds);
    }
    printf("]}\n");
    return two_moons_destroy(&moons) ? 0 : 1;
}
