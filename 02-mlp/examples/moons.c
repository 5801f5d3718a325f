// Trains an MLP to part two moons, and draws its decision boundary and its loss curve.
#include "two_moons.h"

#include <stdio.h>

static int count_right(two_moons *moons) {
    int right = 0;
    for (int i = 0; i < MOON_POINTS; i++) {
        gr_svg_point point = moons->points[i];
        right += two_moons_classify(moons, point.x, point.y) == point.label;
    }
    return right;
}

int main(int argc, char **argv) {
    if (argc != 1 && (argc != 3 || argv[1][0] == '-')) {
        fprintf(stderr, "usage: %s [BOUNDARY.svg LOSS.svg]\n", argv[0]);
        return 2;
    }
    const char *boundary_path = argc == 3 ? argv[1] : "moons-boundary.svg";
    const char *loss_path = argc == 3 ? argv[2] : "moons-loss.svg";

    two_moons moons = two_moons_create();
    double losses[MOON_STEPS];
    for (int step = 0; step < MOON_STEPS; step++) {
        losses[step] = two_moons_step(&moons, step);
        if (step == 0 || (step + 1) % 50 == 0)
            printf("step %3d  loss %.4f  %d of %d right\n", step + 1, losses[step],
                   count_right(&moons), MOON_POINTS);
    }
    bool learned = count_right(&moons) == MOON_POINTS;

    gr_error error = {0};
    gr_svg_series curve = {.y = losses, .count = MOON_STEPS};
    bool drawn = gr_svg_class_map(boundary_path, (gr_svg_labels){"Decision boundary", "x", "y"},
                                  moons.points, MOON_POINTS, two_moons_classify, &moons, &error) &&
                 gr_svg_line_chart(loss_path, (gr_svg_labels){"Training loss", "step", "loss"},
                                   &curve, 1, &error);
    if (drawn)
        printf("wrote %s and %s\n", boundary_path, loss_path);
    else
        fprintf(stderr, "%s\n", error.message);
    return two_moons_destroy(&moons) && learned && drawn ? 0 : 1;
}
