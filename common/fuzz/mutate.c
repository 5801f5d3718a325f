// Stands in for libFuzzer: `PROGRAM RUNS SEED...` gives the target each seed as it is, and then a
// series of changes to them that is the same every time.
#include "base/random.h"
#include "fuzz/fuzz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SEEDS = 64, MOST_BYTES = 1 << 15, LONGEST_SPAN = 16 };

typedef struct input {
    size_t size;
    uint8_t bytes[MOST_BYTES];
} input;

static void read_seed(const char *path, input *seed) {
    FILE *file = fopen(path, "rb");
    GR_HOLDS(file);
    seed->size = fread(seed->bytes, 1, MOST_BYTES / 2, file);
    GR_HOLDS(feof(file) && seed->size > 0);
    fclose(file);
}

// Half the changes keep the length, since a binary format survives few others.
static void change(input *x, gr_random *random) {
    static const char telling[] = "\0\1\x08\x09\x7f\x80\xff\n\r 019-.,;:'\"\\[]{}()<>%";
    size_t at = gr_random_below(random, x->size), left = x->size - at;
    size_t span = 1 + gr_random_below(random, left < LONGEST_SPAN ? left : LONGEST_SPAN);
    uint64_t kind = gr_random_below(random, 6);
    if (kind == 0) {
        memmove(x->bytes + at + span, x->bytes + at, left);
        x->size += span;
    } else if (kind == 1 && span < x->size) {
        memmove(x->bytes + at, x->bytes + at + span, left - span);
        x->size -= span;
    } else if (kind == 2) {
        x->size = at + 1;
    } else {
        x->bytes[at] = kind == 3 ? (uint8_t)gr_random_next(random)
                                 : (uint8_t)telling[gr_random_below(random, sizeof telling)];
    }
}

int main(int argc, char **argv) {
    static input seeds[MOST_SEEDS], changed;
    int count = argc - 2;
    GR_HOLDS(count > 0 && count <= MOST_SEEDS);
    for (int i = 0; i < count; i++)
        read_seed(argv[2 + i], &seeds[i]);
    for (int i = 0; i < count; i++)
        LLVMFuzzerTestOneInput(seeds[i].bytes, seeds[i].size);

    gr_fuzz_accepted = 0;
    gr_random random = {1};
    uint64_t runs = strtoull(argv[1], NULL, 10);
    for (uint64_t run = 0; run < runs; run++) {
        changed = seeds[gr_random_below(&random, (uint64_t)count)];
        for (uint64_t changes = 1 + gr_random_below(&random, 3); changes > 0; changes--)
            change(&changed, &random);
        LLVMFuzzerTestOneInput(changed.bytes, changed.size);
    }
    fprintf(stderr, "%" PRIu64 " of %" PRIu64 " were accepted\n", gr_fuzz_accepted, runs);
    return gr_fuzz_accepted == 0 || gr_fuzz_accepted == runs;
}
