// Trains for long, on shapes and constants that keep changing, with a replay now and then. What the
// process holds at the end must be what it held half way. Arguments: DEVICE STEPS
#include "base/random.h"
#include "base/testing.h"
#include "faults/ledger.h"
#include "faults/pupil.h"
#include "probe.h"
#include "support.h"

#include <gradus/autograd.h>
#include <gradus/fusion.h>
#include <gradus/ops.h>

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *device;
static int64_t steps;

enum { BYTES, BLOCKS, HANDLES, DESCRIPTORS, MAPPINGS, RESIDENT_PAGES, KINDS };

// A new shape may still fill a pool's class or compile a kernel. A leak in each step, or with each
// of the thousand shapes, is far more than that.
static const struct {
    const char *name;
    int64_t slack;
} kinds[KINDS] = {{"bytes", 1 << 18}, {"blocks", 60},   {"handles", 30},
                  {"descriptors", 0}, {"mappings", 60}, {"resident pages", 4096}};

static void measure(int64_t held[KINDS]) {
    memset(held, 0, KINDS * sizeof *held);
    held[BYTES] = ledger.bytes, held[BLOCKS] = ledger.blocks, held[HANDLES] = ledger.handles;
    DIR *descriptors = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "r"), *pages = fopen("/proc/self/statm", "r");
    char line[128] = "";
    assert_true(descriptors && maps && pages && fgets(line, sizeof line, pages));
    while (descriptors && readdir(descriptors))
        held[DESCRIPTORS]++;
    for (int byte; (byte = getc(maps)) != EOF;)
        held[MAPPINGS] += byte == '\n';
    held[RESIDENT_PAGES] = strtoll(line + strcspn(line, " "), NULL, 10);
    if (descriptors)
        closedir(descriptors);
    fclose(maps);
    fclose(pages);
}

static void replay_a_step(const pupil *self, int64_t rows, int64_t columns) {
    gr_capture_begin(self->context);
    train_pupil(self, rows, columns);
    gr_replay *replay = gr_capture_end(self->context);
    gr_replay_run(replay);
    gr_replay_destroy(replay);
}

static double take_step(const pupil *self, int64_t step, gr_random *random) {
    int64_t rows = 1 + (int64_t)gr_random_below(random, 32);
    int64_t columns = 1 + (int64_t)gr_random_below(random, 32);
    gr_scope scope = gr_scope_begin(self->context);
    gr_optimizer_set(self->optimizer, GR_LEARNING_RATE, gr_warmup_cosine(step, 10, steps, 0.02, 0));
    gr_tensor *loss = gr_detach(study(self, rows, columns));
    gr_tensor *weighted = gr_scale(gr_scale(loss, (double)(step + 1)), 1 / (double)(step + 1));
    gr_optimizer_step(self->optimizer);
    double value = gr_item(weighted);
    gr_scope_end(scope);
    if (step % 10 == 9 && strncmp(device, "fused:", 6) == 0)
        replay_a_step(self, rows, columns);
    return value;
}

TEST(what_is_held_stays_bounded) {
    pupil self = {.context = gr_open(device)};
    build_pupil(&self);
    gr_random random = {1};
    int64_t early[KINDS] = {0}, late[KINDS];
    double loss = 0;
    for (int64_t step = 0; step < steps; step++) {
        loss = take_step(&self, step, &random);
        if (step == steps / 2)
            measure(early);
    }
    measure(late);
    assert_ok(self.context);
    assert_true(loss < 0.05);
    gr_close(self.context);
    for (int i = 0; i < KINDS; i++)
        print_message("%s: %" PRId64 ", then %" PRId64 "\n", kinds[i].name, early[i], late[i]);
    for (int i = 0; i < KINDS; i++)
        assert_in_range(late[i], 0, early[i] + kinds[i].slack);
    assert_int_equal(ledger.handles, 0);
}

int main(int argc, char **argv) {
    // With kernels from an earlier run at hand, the compiler might first be loaded late in this
    // one.
    char cache[] = "/tmp/gradus-test-XXXXXX";
    if (argc != 3 || !mkdtemp(cache) || setenv("XDG_CACHE_HOME", cache, 1) != 0)
        return 2;
    device = argv[1];
    steps = strtoll(argv[2], NULL, 10);
    int status = probe_device(device).exit_status;
    status = status ? status : RUN_TESTS() != 0;
    gr_remove_folder(cache);
    return status;
}
