// How lanes part, wait and meet again, on control flow that is written by hand so that no compiler
// tidies it. The argument is gpusim's path.
#include "base/testing.h"
#include "device.h"

#include <stdio.h>

enum { THREADS = 64 };

static uint32_t out[THREADS];

// The body finds the thread's index in `t` and its lane in `l`. What it leaves in `r` is stored at
// `store`, and `end` comes after that. `flag` is a zeroed word of shared memory.
static CUresult run(const char *body) {
    char ptx[2048];
    snprintf(ptx, sizeof ptx,
             ".version 8.0\n.target sm_75\n.address_size 64\n"
             ".visible .entry flow(.param .u64 out) {\n"
             ".reg .pred p, q;\n.reg .b32 t, l, r, s;\n.reg .b64 at;\n.shared .u32 flag;\n"
             "mov.u32 t, %%tid.x;\nmov.u32 l, %%laneid;\nmov.u32 r, 0;\nld.param.u64 at, [out];\n"
             "mad.wide.u32 at, t, 4, at;\nsetp.eq.u32 p, t, 0;\n@p st.shared.u32 [flag], 0;\n"
             "bar.sync 0;\n%s\nstore: st.global.u32 [at], r;\nend: ret;\n}\n",
             body);
    CUmodule module = device_load(ptx);
    CUresult result = RUN(module, "flow", 1, THREADS, BUFFER(out));
    if (result == CUDA_SUCCESS)
        MUST(cuModuleUnload(module));
    return result;
}

static void assert_all_get(const char *body, uint32_t expected) {
    assert_int_equal(run(body), CUDA_SUCCESS);
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(out[t], expected);
}

TEST(lanes_meet_whatever_the_layout) {
    // The meeting point lies before one of the two sides.
    assert_all_get("setp.lt.u32 p, l, 5; @p bra cold; join: activemask.b32 r; bra store;"
                   "cold: add.u32 s, l, 1; bra join;",
                   0xffffffff);
    // What follows a loop lies before it.
    assert_all_get("mov.u32 s, l; bra turn; after: activemask.b32 r; bra store;"
                   "turn: setp.eq.u32 p, s, 0; @p bra after; sub.u32 s, s, 1; bra turn;",
                   0xffffffff);
    // Lanes that `continue` wait for the others before the next turn.
    assert_all_get("mov.u32 s, 0; turn: activemask.b32 r; add.u32 s, s, 1; setp.eq.u32 p, s, 4;"
                   "@p bra store; setp.lt.u32 p, l, s; @p bra turn; add.u32 r, r, 1; bra turn;",
                   0xffffffff);
    // A loop with two ways in.
    assert_all_get("and.b32 s, l, 7; setp.lt.u32 p, l, 9; @p bra b; a: add.u32 r, r, 1;"
                   "b: sub.s32 s, s, 1; setp.gt.s32 p, s, 0; @p bra a;"
                   "setp.eq.u32 p, l, l; vote.sync.ballot.b32 r, p, -1;",
                   0xffffffff);
}

TEST(a_shuffle_joins_lanes_at_different_instructions) {
    assert_int_equal(run("setp.lt.u32 p, l, 16; @p bra low; add.u32 s, t, 100;"
                         "shfl.sync.bfly.b32 r, s, 16, 31, -1; bra store;"
                         "low: shfl.sync.bfly.b32 s, t, 16, 31, -1; mov.u32 r, s;"),
                     CUDA_SUCCESS);
    for (uint32_t t = 0; t < THREADS; t++)
        assert_int_equal(out[t], (t ^ 16) + (t & 16 ? 0 : 100));
}

TEST(a_vote_leaves_out_lanes_that_have_exited) {
    assert_all_get("setp.lt.u32 p, l, 8; @p bra vote; st.global.u32 [at], 0xff; exit;"
                   "vote: vote.sync.ballot.b32 r, p, -1;",
                   0xff);
}

TEST(a_spinning_thread_lets_the_others_run) {
    // The last thread sets the flag, after the loop in which all the others wait.
    assert_all_get("setp.eq.u32 q, t, 63; @q bra set;"
                   "spin: ld.volatile.shared.u32 r, [flag]; setp.eq.u32 p, r, 0; @p bra spin;"
                   "set: @q st.volatile.shared.u32 [flag], 7; @q mov.u32 r, 7;",
                   7);
}

TEST(barriers_that_the_hardware_allows) {
    // Threads return early, with and without work of their own.
    assert_all_get("mov.u32 r, 3; st.global.u32 [at], r; setp.ge.u32 p, t, 20; @p bra end;"
                   "bar.sync 0;",
                   3);
    assert_all_get("setp.lt.u32 p, t, 20; @p bra stay; st.global.u32 [at], 20; bra end;"
                   "stay: bar.red.popc.u32 r, 0, p;",
                   20);
    // Threads return from inside a loop, after its barrier.
    assert_all_get("st.global.u32 [at], 4; turn: bar.sync 0; add.u32 r, r, 16;"
                   "setp.lt.u32 p, t, r; @p bra end; bra turn;",
                   4);
    // Without .aligned, one barrier may have several instructions.
    assert_all_get("mov.u32 r, 5; setp.lt.u32 p, t, 20; @p bra other; barrier.sync 0; bra store;"
                   "other: barrier.sync 0;",
                   5);
}

TEST(barriers_that_part_of_a_block_misses) {
    static const char *const bodies[] = {
        "setp.ge.u32 p, t, 16; @p bra store; bar.sync 0;",
        "setp.ge.u32 p, t, 32; @p bra store; bar.sync 0;",
        "setp.lt.u32 p, t, 16; @p bar.sync 0;",
        "setp.lt.u32 p, t, 16; @p bra other; bar.sync 0; bra store; other: bar.sync 0;",
        "setp.lt.u32 p, t, 32; @p bra other; bar.sync 0; bra store; other: bar.sync 0;",
        "shr.u32 s, t, 5; bar.sync s;",
        "turn: bar.sync 0; add.u32 r, r, 32; setp.le.u32 p, r, t; @p bra turn;",
        "bar.sync 1, 96;",
        "bar.warp.sync 0xffff;",
        "setp.lt.u32 p, l, 16; @p bar.warp.sync -1; bar.sync 0;",
    };
    for (size_t i = 0; i < GR_COUNT(bodies); i++)
        if (run(bodies[i]) == CUDA_SUCCESS)
            fail_msg("no fault in: %s", bodies[i]);
}

int main(int argc, char **argv) {
    device_open(argc > 1 ? argv[1] : "libgpusim.so");
    return RUN_TESTS();
}
