// Checks gpusim's counters against values worked out by hand. The argument is gpusim's path.
#include "base/testing.h"
#include "device.h"

#include <gpusim.h>
#include <stdio.h>

// The body follows 3 instructions, which leave the thread's index in `t` and the address of 8 KiB
// in `base`, and is followed by 1.
static gpusim_counters count(const char *body, unsigned blocks, unsigned threads) {
    static char memory[8192];
    char ptx[2048];
    snprintf(ptx, sizeof ptx,
             ".version 8.0\n.target sm_75\n.address_size 64\n"
             ".visible .entry counted(.param .u64 memory) {\n"
             ".reg .pred p;\n.reg .b32 t, r, v<4>;\n.reg .b64 base, at;\n"
             ".shared .align 16 .b8 tile[8192];\n"
             "mov.u32 t, %%tid.x;\nld.param.u64 base, [memory];\ncvta.to.global.u64 base, base;\n"
             "%s\nret;\n}\n",
             body);
    gpusim_counters counters;
    CUmodule module = device_load(ptx);
    gpusimResetCounters();
    assert_int_equal(RUN(module, "counted", blocks, threads, BUFFER(memory)), CUDA_SUCCESS);
    gpusimGetCounters("counted", &counters, sizeof counters);
    MUST(cuModuleUnload(module));
    return counters;
}

TEST(instructions_count_by_warp_and_by_thread) {
    gpusim_counters counters = count("add.u32 r, t, 1;", 3, 40);
    assert_int_equal(counters.launches, 1);
    assert_int_equal(counters.warp_instructions, 3 * 2 * 5);
    assert_int_equal(counters.thread_instructions, 3 * 40 * 5);
    assert_int_equal(counters.branches, 0);
}

TEST(only_a_split_warp_diverges) {
    // The first warp jumps whole, the second splits 8 to 24, and the third goes on whole.
    gpusim_counters counters =
        count("setp.lt.u32 p, t, 40; @p bra join; add.u32 r, t, 1; join: add.u32 r, t, 2;", 1, 96);
    assert_int_equal(counters.branches, 3);
    assert_int_equal(counters.divergent_branches, 1);
    assert_int_equal(counters.warp_instructions, 7 + 8 + 8);
    assert_int_equal(counters.thread_instructions, 40 * 7 + 56 * 8);
}

TEST(a_loop_lasts_as_long_as_its_slowest_lane) {
    // A quarter of the lanes leaves after each of 4 turns. The last to leave split nothing.
    gpusim_counters counters =
        count("and.b32 r, t, 3; turn: sub.s32 r, r, 1; setp.ge.s32 p, r, 0; @p bra turn;", 1, 32);
    assert_int_equal(counters.branches, 4);
    assert_int_equal(counters.divergent_branches, 3);
    assert_int_equal(counters.warp_instructions, 5 + 4 * 3);
    assert_int_equal(counters.thread_instructions, 32 * 5 + (32 + 24 + 16 + 8) * 3);
}

// An instruction's suffix and operand for an access of 4, 8 or 16 bytes.
static const char *const suffixes[] = {[4] = "b32", [8] = "v2.b32", [16] = "v4.b32"};
static const char *const operands[] = {[4] = "v0", [8] = "{v0,v1}", [16] = "{v0,v1,v2,v3}"};
static const char set_operands[] = "mov.b32 v0, t; mov.b32 v1, t; mov.b32 v2, t; mov.b32 v3, t;";

TEST(sectors_follow_the_pattern_of_addresses) {
    static const struct {
        int size, stride, offset, lanes, bytes, sectors;
    } cases[] = {
        {4, 4, 0, 32, 128, 4},     // coalesced
        {4, 4, 4, 32, 128, 5},     // shifted into a fifth sector
        {4, 8, 0, 32, 128, 8},     // every second word
        {4, 128, 0, 32, 128, 32},  // a column
        {4, 0, 0, 32, 4, 1},       // a broadcast
        {4, 4, 0, 9, 36, 2},       // part of a warp
        {4, -4, 124, 32, 128, 4},  // backwards
        {8, 8, 0, 32, 256, 8},     // vectors
        {16, 16, 0, 32, 512, 16},  //
        {16, 64, 16, 32, 512, 32}, // half of every second sector
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        char body[512];
        int size = cases[i].size;
        bool stores = cases[i].stride != 0; // lanes that store to one place would race
        snprintf(body, sizeof body,
                 "mad.wide.s32 at, t, %d, base; add.s64 at, at, %d; setp.lt.u32 p, t, %d;"
                 "@p ld.global.%s %s, [at]; setp.lt.and.u32 p, 0, %d, p; @p st.%s [at], %s;",
                 cases[i].stride, cases[i].offset, cases[i].lanes, suffixes[size], operands[size],
                 stores, suffixes[size], operands[size]);
        gpusim_counters counters = count(body, 1, 32);
        assert_int_equal(counters.load_bytes, cases[i].bytes);
        assert_int_equal(counters.load_sectors, cases[i].sectors);
        assert_int_equal(counters.store_bytes, stores ? cases[i].bytes : 0);
        assert_int_equal(counters.store_sectors, stores ? cases[i].sectors : 0);
        assert_int_equal(counters.shared_accesses, 0);
    }
}

// 32 banks of 4 bytes serve a whole warp's 4-byte accesses in one pass, half a warp's 8-byte ones,
// or a quarter's 16-byte ones.
TEST(bank_conflicts_are_the_extra_passes) {
    static const struct {
        int size, stride, sharing, conflicts; // `sharing` lanes in a row have one address
    } cases[] = {
        {4, 4, 1, 0},    {4, 8, 1, 1},       {4, 12, 1, 0},       {4, 64, 1, 15},
        {4, 128, 1, 31}, {4, 132, 1, 0},     {4, 4, 32, 0},       {4, 128, 8, 3},
        {8, 8, 1, 0},    {8, 16, 1, 2 * 1},  {8, 128, 1, 2 * 15}, {8, 136, 1, 0},
        {16, 16, 1, 0},  {16, 32, 1, 4 * 1}, {16, 128, 1, 4 * 7}, {16, 144, 1, 0},
        {16, 16, 32, 0}, {16, 16, 8, 0},
    };
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        char body[512];
        int size = cases[i].size, sharing = cases[i].sharing;
        snprintf(
            body, sizeof body,
            "%s rem.u32 r, t, %d; setp.eq.u32 p, r, 0; div.u32 t, t, %d; mov.u32 r, tile;"
            "mad.lo.u32 r, t, %d, r; @p st.shared.%s [r], %s; bar.sync 0; ld.shared.%s %s, [r];",
            set_operands, sharing, sharing, cases[i].stride, suffixes[size], operands[size],
            suffixes[size], operands[size]);
        gpusim_counters counters = count(body, 1, 32);
        assert_int_equal(counters.shared_accesses, 2);
        assert_int_equal(counters.bank_conflicts, 2 * cases[i].conflicts);
        assert_int_equal(counters.load_sectors + counters.store_sectors, 0);
    }
}

TEST(a_word_is_distinct_once_in_a_launch) {
    // Each of 3 blocks reads the same 64 words twice, and then writes its own 64 half words.
    const char *body =
        "mad.wide.u32 at, t, 4, base; ld.global.b32 v0, [at]; ld.global.b32 v1, [at];"
        "mov.u32 r, %ctaid.x; mad.lo.u32 r, r, 64, t; mad.wide.u32 at, r, 2, base;"
        "st.global.b16 [at+4096], v0;";
    gpusim_counters counters = count(body, 3, 64);
    assert_int_equal(counters.load_bytes, 3 * 2 * 256);
    assert_int_equal(counters.distinct_load_bytes, 256);
    assert_int_equal(counters.distinct_store_bytes, 3 * 128);
}

TEST(a_matrix_instruction_counts_its_operations) {
    const char *body =
        "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {v0,v1}, {t,t}, {t}, {t,t};";
    assert_int_equal(count(body, 3, 64).matrix_operations, 3 * 2 * (2 * 16 * 8 * 8));
}

int main(int argc, char **argv) {
    device_open(argc > 1 ? argv[1] : "libgpusim.so");
    return RUN_TESTS();
}
