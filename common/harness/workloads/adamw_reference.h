// AdamW at PyTorch's defaults, in f64, for the workloads that follow a stage's training.
#pragma once

typedef struct gr_adamw_moments {
    double mean, variance;
} gr_adamw_moments;

// Takes one parameter's gradient of step number `step`, counted from 1, into its moments. Returns
// how far the parameter falls, per unit of learning rate.
double gr_adamw_direction(gr_adamw_moments *moments, int step, double parameter, double gradient);
