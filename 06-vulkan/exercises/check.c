// Checks chapter 06's exercises. The shaders run on lavapipe, where a missing pipeline barrier does
// no harm, so they do not depend on the exercise that places those.
#include "exercises/rungs.h"

#include "device/hazards.h"

extern const gr_stage gr_vulkan_stage;

static gr_target vulkan(void) {
    return gr_exercise_target(&gr_vulkan_stage, "vulkan");
}

static void check_serial_sums(void) {
    gr_exercise_sum(vulkan(), "serial-sums");
}

static void check_naive(void) {
    gr_exercise_gemm(vulkan(), "naive");
}

static void check_shared_tree(void) {
    gr_exercise_sum(vulkan(), "shared-tree");
}

static void check_shared_tiles(void) {
    gr_exercise_gemm(vulkan(), "shared-tiles");
}

static void check_subgroups(void) {
    gr_exercise_sum(vulkan(), "subgroups");
}

static void check_attention_step(void) {
    gr_exercise_attention(vulkan(), "tiled");
}

// Every access of 1 to 3 bytes that starts in the first 4, of two buffers, as a read and a write.
enum { ACCESSES = 3 * 4 * 2 * 2 };

static gr_vulkan_access access_number(int number) {
    static char buffers[2];
    return (gr_vulkan_access){(VkBuffer)&buffers[number / 24], (uint64_t)(number / 2 % 4),
                              (uint64_t)(number / 8 % 3 + 1), number % 2};
}

static unsigned bytes_of(gr_vulkan_access access) {
    return ((1U << access.bytes) - 1) << access.offset;
}

static int count_needless_barriers(void) {
    static gr_vulkan_hazards hazards;
    int needless = 0;
    for (int pair = 0; pair < ACCESSES * ACCESSES; pair++) {
        gr_vulkan_access a = access_number(pair / ACCESSES), b = access_number(pair % ACCESSES);
        bool hazard = a.buffer == b.buffer && (bytes_of(a) & bytes_of(b)) && a.written + b.written;
        gr_given("a %s of %d bytes at offset %d, then a %s of %d at offset %d of %s buffer",
                 a.written ? "write" : "read", (int)a.bytes, (int)a.offset,
                 b.written ? "write" : "read", (int)b.bytes, (int)b.offset,
                 a.buffer == b.buffer ? "the same" : "another");
        hazards.count = 0;
        gr_vulkan_needs_barrier(&hazards, &a, 1);
        bool barrier = gr_vulkan_needs_barrier(&hazards, &b, 1);
        if (hazard && !barrier)
            gr_reject("expected a barrier between them, got none");
        needless += barrier && !hazard;
    }
    return needless;
}

static void check_hazards(void) {
    count_needless_barriers();
}

static void measure_hazards(void) {
    gr_count_at_most("needless barriers", count_needless_barriers(), 0);
}

const gr_exercise gr_exercises[] = {
    {"serial-sums", check_serial_sums, NULL},       {"naive", check_naive, NULL},
    {"hazards", check_hazards, measure_hazards},    {"shared-tree", check_shared_tree, NULL},
    {"shared-tiles", check_shared_tiles, NULL},     {"subgroups", check_subgroups, NULL},
    {"attention-step", check_attention_step, NULL}, {NULL, NULL, NULL},
};
