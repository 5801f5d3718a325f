// AdamW's formula.
#include "harness/workloads/adamw_reference.h"

#include <math.h>

static const double BETA1 = 0.9, BETA2 = 0.999, EPSILON = 1e-8, WEIGHT_DECAY = 0.01;

double gr_adamw_direction(gr_adamw_moments *moments, int step, double parameter, double gradient) {
    moments->mean = BETA1 * moments->mean + (1 - BETA1) * gradient;
    moments->variance = BETA2 * moments->variance + (1 - BETA2) * gradient * gradient;
    double mean = moments->mean / (1 - pow(BETA1, step));
    double variance = moments->variance / (1 - pow(BETA2, step));
    return mean / (sqrt(variance) + EPSILON) + WEIGHT_DECAY * parameter;
}
