// Compound instructions in a trace: recorded whole where the device supports them, else fused.
#include "base/alloc.h"
#include "blend.h"
#include "fused/fused.h"

static int open_fused(void **state) {
    (void)state;
    open_blender("fused:cpu", true);
    return 0;
}

#define TEST_ON_FUSED(test) TEST_WITH(test, open_fused, close_ref)

TEST_ON_FUSED(it_is_recorded_and_explained) {
    operands o = example_operands();
    o.in[7] = gr_negate(F32(GR_SCALAR, -7));
    blend(&o);
    gr_tensor *after = gr_negate(o.out[2]);
    assert_int_equal(blender.runs, 0);
    assert_contains(gr_explain(context, GR_REPORT_TRACE),
                    "b9 f32 [2, 3], b10 f32 [2, 3], b11 f32 [3] = "
                    "blend(b2, b3, b4, b5, b6, b7, b8, b1)\n");
    assert_contains(gr_explain(context, GR_REPORT_GRAPH), "a8, a1)    # reads 0\n");
    assert_contains(gr_explain(context, GR_REPORT_GROUPS),
                    "not with 1: a compound instruction is a kernel of its own");
    assert_contains(gr_explain(context, GR_REPORT_DOT), "op1 -> op2");
    assert_contains(gr_explain(context, GR_REPORT_LAUNCHES),
                    "1: the device's own, 220 bytes: blend");
    assert_values(after, 0, -7, -14, -21);
    assert_example_results(&o);
    assert_int_equal(blender.runs, 1);
}

TEST_ON_FUSED(a_declined_one_fuses) {
    blender.accepts = false;
    operands o = example_operands();
    blend(&o);
    assert_contains(gr_explain(context, GR_REPORT_LAUNCHES), "mul, sub, add");
    assert_example_results(&o);
}

// The maps before and after it would share a kernel, if it did not have to run between them.
TEST_ON_FUSED(each_operand_keeps_its_place_in_the_order) {
    for (int i = 0; i < GR_COMPOUND_OPERANDS; i++) {
        describe_case("operand %d", i);
        operands o = example_operands(), results = example_operands();
        blend(&results);
        bool is_input = i < GR_COMPOUND_INPUTS;
        gr_tensor *operand = is_input ? o.in[i] : o.out[i - GR_COMPOUND_INPUTS];
        if (!is_input)
            gr_fill(operand, 1);
        double *old = values_of(operand);
        double *fresh = values_of(is_input ? operand : results.out[i - GR_COMPOUND_INPUTS]);

        gr_tensor *before = gr_map(GR_MAP_COPY, operand);
        blend(&o);
        gr_tensor *after = gr_map(GR_MAP_COPY, operand);
        if (is_input)
            gr_map_into(operand, GR_MAP_NEGATE, before);
        assert_example_results(&o);
        assert_array(before, old, gr_count(operand), 0);
        assert_array(after, fresh, gr_count(operand), 0);
        gr_free(old), gr_free(fresh);
    }
}

// Every operand is a temporary that has been released by the time the trace runs.
static gr_tensor *blend_temporaries(const operands *sources) {
    gr_scope scope = gr_scope_begin(context);
    operands o;
    for (int i = 0; i < GR_COMPOUND_INPUTS; i++)
        o.in[i] = gr_map(GR_MAP_COPY, sources->in[i]);
    for (int i = 0; i < GR_COMPOUND_OUTPUTS; i++)
        o.out[i] = gr_empty_like(sources->out[i]);
    blend(&o);
    return gr_scope_return(scope, gr_add(gr_sub(o.out[1], o.out[0]), o.out[2]));
}

TEST_ON_FUSED(released_operands_live_until_it_has_run) {
    operands o = example_operands();
    assert_values(blend_temporaries(&o), 0, 20, 28, 34, 17, 19, 19);
    uint64_t allocations = 0;
    for (int step = 0; step < 3; step++) {
        allocations = gr_allocation_count();
        gr_scope scope = gr_scope_begin(context);
        blend_temporaries(&o);
        gr_synchronize(context);
        gr_scope_end(scope);
    }
    assert_int_equal(gr_allocation_count(), allocations);
    assert_int_equal(blender.runs, 4);
}

TEST_ON_FUSED(it_is_dropped_only_if_no_output_is_wanted) {
    recorder()->compiles_at_once = true; // the interpreter drops nothing
    for (int wanted = 0; wanted <= GR_COMPOUND_OUTPUTS; wanted++) {
        gr_scope scope = gr_scope_begin(context);
        operands o = example_operands();
        blend(&o);
        gr_scope_return(scope, wanted < GR_COMPOUND_OUTPUTS ? o.out[wanted] : NULL);
        blender.runs = 0;
        assert_int_equal(gr_synchronize(context), GR_OK);
        assert_int_equal(blender.runs, wanted < GR_COMPOUND_OUTPUTS);
    }
}

TEST_ON_FUSED(it_is_replayed) {
    for (int accepts = 0; accepts < 2; accepts++) {
        blender.accepts = accepts;
        operands o = example_operands();
        gr_capture_begin(context);
        gr_tensor *result = blend_temporaries(&o);
        gr_replay *replay = gr_capture_end(context);
        assert_values(result, 0, 20, 28, 34, 17, 19, 19);
        gr_write(o.in[7], &(float){0}, sizeof(float));
        assert_int_equal(gr_replay_run(replay), GR_OK);
        assert_values(result, 0, 13, 14, 13, 10, 5, -2);
        assert_int_equal(blender.runs, 2 * accepts);
    }
}

TEST_ON_FUSED(it_runs_at_once_with_fusion_off) {
    gr_set_fusion(context, false);
    operands o = example_operands();
    blend(&o);
    assert_int_equal(blender.runs, 1);
    assert_example_results(&o);
}

int main(void) {
    return run_blend_tests("fused:cpu") + RUN_TESTS();
}
