// What each pass decides, as its report tells it. Nothing here needs a compiler until it is run.
#include "fused/fused.h"

#include "tensor/compute.h"

#include <string.h>

static int open_fused(void **state) {
    (void)state;
    context = gr_open("fused:cpu");
    return !gr_ok(context);
}

static int occurrences(gr_report what, const char *part) {
    const char *text = gr_explain(context, what);
    assert_non_null(text);
    int count = 0;
    while (text && (text = strstr(text, part)))
        count++, text++;
    return count;
}

#define TEST_ON_FUSED(test) TEST_WITH(test, open_fused, close_ref)

TEST_ON_FUSED(dead_code_is_removed) {
    gr_tensor *x = VECTOR(1, 2);
    gr_scope scope = gr_scope_begin(context);
    gr_tanh(gr_exp(x));
    gr_scope_return(scope, gr_sqrt(x));
    assert_int_equal(occurrences(GR_REPORT_TRACE, " = "), 3);
    assert_string_equal(gr_explain(context, GR_REPORT_GRAPH), "0: a3 f32 [2] = sqrt(a0)\n");
}

TEST_ON_FUSED(overlapping_writes_stay_in_order) {
    gr_tensor *x = VECTOR(1, 2, 3, 4, 5, 6), *front = gr_slice(x, 0, 0, 3, 1);
    gr_tensor *y = gr_negate(gr_slice(x, 0, 1, 4, 1));
    gr_add_to(front, front);
    gr_fill(gr_slice(x, 0, 4, 6, 1), 0);
    assert_int_equal(occurrences(GR_REPORT_GRAPH, "follows"), 1);
    assert_int_equal(occurrences(GR_REPORT_GRAPH, "# follows 0"), 1);
    assert_values(x, 0, 2, 4, 6, 4, 0, 0);
    assert_values(y, 0, -2, -3, -4);
}

TEST_ON_FUSED(temporaries_share_memory) {
    gr_tensor *x = F32(GR_SHAPE(2, 2), 1, 1, 0, 1), *y = x;
    gr_scope scope = gr_scope_begin(context);
    for (int i = 0; i < 7; i++)
        y = gr_matmul(y, x);
    gr_scope_return(scope, y);
    assert_contains(gr_explain(context, GR_REPORT_MEMORY), "32 bytes serve for temporaries of 96");
    assert_values(y, 0, 1, 8, 0, 1);
}

TEST_ON_FUSED(a_result_overwrites_only_an_input_that_it_reads_in_step) {
    gr_tensor *x = F32(GR_SHAPE(2, 2), 1, 1, 0, 1);
    for (int turned = 0; turned < 2; turned++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *y = gr_matmul(x, x), *z = turned ? gr_transpose(y, 0, 1) : y;
        y = gr_sub(y, gr_unsqueeze(gr_max(y, 1), 1));
        y = gr_scope_return(scope, gr_matmul(gr_add(y, z), x));
        assert_contains(gr_explain(context, GR_REPORT_MEMORY),
                        turned ? "32 bytes serve" : "16 bytes serve");
        assert_values(y, 0, 0, turned ? 0 : 2, turned ? 1 : -1, turned ? 2 : 0);
    }
}

TEST_ON_FUSED(each_gap_has_its_reason) {
    gr_tensor *x = F32(GR_SHAPE(2, 2), 1, 2, 3, 4), *y = gr_exp(x);
    gr_sum(gr_matmul(gr_add(y, gr_transpose(y, 0, 1)), x), 1);
    gr_negate(gr_cast(x, GR_F64));
    const char *const reasons[] = {"the same memory in different orders", "epilogue cannot reduce",
                                   "reads its operands from memory", "f64 is not fused"};
    for (size_t i = 0; i < GR_COUNT(reasons); i++) {
        assert_contains(gr_explain(context, GR_REPORT_GROUPS), reasons[i]);
        assert_contains(gr_explain(context, GR_REPORT_DOT), reasons[i]);
    }
    assert_int_equal(occurrences(GR_REPORT_DOT, "subgraph"), 6);
    assert_int_equal(occurrences(GR_REPORT_LAUNCHES, "\n"), 6);
}

TEST_ON_FUSED(source_needs_no_device_and_runs_nothing) {
    gr_tensor *x = VECTOR(1, 2);
    gr_scope scope = gr_scope_begin(context);
    gr_scope_return(scope, gr_log(gr_scale(x, 1.0 / 3)));
    for (gr_report what = GR_REPORT_C; what <= GR_REPORT_GLSL; what++) {
        const char *const chapters[] = {"04-simd-gemm", "05-cuda", "06-vulkan"};
        const char *chapter = chapters[what - GR_REPORT_C];
        if (!gr_has_chapter(chapter)) {
            assert_refused(gr_explain(context, what), chapter);
            continue;
        }
        assert_contains(gr_explain(context, what), "\n// mul, log\n");
        assert_contains(gr_explain(context, what), "0.33333334f");
        assert_contains(gr_explain(context, what), what == GR_REPORT_GLSL
                                                       ? " log_3 = opaque(gr_log(mul_2));"
                                                       : " log_3 = gr_log(mul_2);");
        assert_int_equal(occurrences(what, "#include \""), 0);
    }
    assert_int_equal(recorder()->launches + recorder()->launcher->cache.builds, 0);
    assert_refused(gr_explain(context, (gr_report)99), "99 is not a report");
}

TEST_ON_FUSED(the_profile_counts_launches_and_bytes) {
    gr_tensor *x = VECTOR(1, 2, 3, 4, 5);
    gr_set_profiling(context, true);
    for (int i = 0; i < 3; i++)
        assert_values(gr_softmax(gr_sub(x, x), 0), 1e-7, 0.2, 0.2, 0.2, 0.2, 0.2);
    assert_int_equal(recorder()->profile_count, 1);
    assert_int_equal(recorder()->profile->launches, 3);
    assert_int_equal(recorder()->profile->bytes, 3 * sizeof(float[5]));
    assert_contains(gr_explain(context, GR_REPORT_PROFILE), "sub, largest, sub, exp, sum, div\n");
}

TEST_ON_FUSED(a_long_trace_is_run_in_pieces) {
    gr_tensor *x = VECTOR(0, 1), *one = VECTOR(1);
    for (int i = 0; i < 20000; i++)
        gr_add_to(x, one);
    assert_in_range(recorder()->trace.length, 1, 10000);
    assert_values(x, 0, 20000, 20001);
}

TEST_ON_FUSED(wrong_names_are_refused) {
    const char *const cases[][2] = {{"fused:ref", "no code can be generated for ref"},
                                    {"fused:fused:cpu", "unknown device \"fused:cpu\""},
                                    {"fused:", "unknown device \"\""},
                                    {"fusedcpu", "fused:DEVICE"}};
    for (size_t i = 0; i < GR_COUNT(cases); i++) {
        gr_context *other = gr_open(cases[i][0]);
        assert_contains(gr_error_message(other), cases[i][1]);
        gr_close(other);
    }
}
