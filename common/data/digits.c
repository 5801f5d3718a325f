// The embedded digits. digits.txt holds the samples, their format and their credit.
#include "data/dataset.h"

enum { PIXELS = 64, CLASSES = 10, HOLD_OUT_EVERY = 5 };

static const char LINES[][sizeof "0 " + PIXELS] = {
#include "digits.inc" // digits.txt, quoted by CMake
};
enum { SAMPLES = sizeof LINES / sizeof LINES[0] };

static void append(gr_samples *samples, const char *line) {
    float *pixels = samples->inputs + samples->count * PIXELS;
    for (int i = 0; i < PIXELS; i++)
        pixels[i] = (float)(line[2 + i] - 'a') / 16;
    samples->labels[samples->count++] = line[0] - '0';
}

bool gr_dataset_digits(gr_dataset *data, gr_error *error) {
    *data = (gr_dataset){.features = PIXELS, .classes = CLASSES};
    if (!gr_samples_alloc(&data->train, SAMPLES, PIXELS, error) ||
        !gr_samples_alloc(&data->test, SAMPLES / HOLD_OUT_EVERY, PIXELS, error)) {
        gr_dataset_free(data);
        return false;
    }
    data->train.count = data->test.count = 0;
    int seen[CLASSES] = {0};
    for (int i = 0; i < SAMPLES; i++) {
        bool held_out = ++seen[LINES[i][0] - '0'] % HOLD_OUT_EVERY == 0;
        append(held_out ? &data->test : &data->train, LINES[i]);
    }
    return true;
}
