// The learning-rate schedule.
#include <gradus/optimizer.h>

#include <math.h>

double gr_warmup_cosine(int64_t step, int64_t warmup, int64_t total, double peak, double last) {
    // Counting from 1 here keeps the first step from being wasted on a rate of 0.
    if (step < warmup)
        return peak * ((double)step + 1) / (double)warmup;
    if (step >= total)
        return last;
    double progress = ((double)step - (double)warmup) / ((double)total - (double)warmup);
    return last + (peak - last) * (1 + cos(M_PI * progress)) / 2;
}
