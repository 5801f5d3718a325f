// Build it with `cc -O2 FILE -o model`. It reads a sample from each line of its input, as FEATURES
// numbers in the data's own units, with a decimal point, between commas, semicolons or spaces. It
// prints each one's class. With -DMODEL_NO_MAIN, call model_predict from your own program instead.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Takes the features in the order of model_columns, and returns a place in model_classes.
int model_predict(const double *features);

int model_predict(const double *features) {
    float first[WIDEST], second[WIDEST], *in = first, *out = second;
    const float *weights = parameters;
    for (long i = 0; i < FEATURES; i++)
        in[i] = (float)((features[i] - means[i]) / spreads[i]);

    for (int layer = 0; layer < LAYERS; layer++) {
        long inputs = widths[layer], outputs = widths[layer + 1];
        const float *biases = weights + outputs * inputs;
        for (long j = 0; j < outputs; j++, weights += inputs) {
            double sum = biases[j];
            for (long i = 0; i < inputs; i++)
                sum += (double)weights[i] * in[i];
            out[j] = sum > 0 || layer == LAYERS - 1 ? (float)sum : 0;
        }
        weights += outputs;
        float *written = out;
        out = in;
        in = written;
    }

    int best = 0;
    for (int j = 1; j < widths[LAYERS]; j++)
        best = in[j] > in[best] ? j : best;
    return best;
}

#ifndef MODEL_NO_MAIN
int main(void) {
    static char text[64 * FEATURES + 256];
    static double features[FEATURES];
    for (long line = 1; fgets(text, sizeof text, stdin); line++) {
        char *at = text + strspn(text, " \t\r\n"), *end = at;
        if (!*at)
            continue;
        long count = 0;
        for (; count < FEATURES; count++, at = end + (*end == ',' || *end == ';')) {
            features[count] = strtod(at, &end);
            if (end == at || !isfinite(features[count]))
                break;
            end += strspn(end, " \t\r\n");
        }
        if (count < FEATURES || *at || (!strchr(text, '\n') && !feof(stdin))) {
            fprintf(stderr, "line %ld, column %ld: expected %d numbers and nothing else\n", line,
                    count + 1, FEATURES);
            return 1;
        }
        puts(model_classes[model_predict(features)]);
    }
    return 0;
}
#endif
