// The CUDA that is generated for a step of GPT-2 keeps to registers, whole sectors and few
// launches.
#include "backend/cuda_backend.h"
#include "backend/element.h"
#include "cost/gpt_step.h"
#include "fused/fused.h"
#include "gpusim/include/gpusim.h"
#include "jit/command.h"

#include <gradus/autograd.h>
#include <gradus/layers.h>
#include <gradus/loss.h>

#include <stdlib.h>
#include <string.h>

static gr_cuda_device *card(void) {
    return gr_cuda_device_of(context->backend->inner);
}

static int open_simulator(void **state) {
    (void)state;
    context = gr_open("fused:gpusim:0");
    gr_set_precision(context, GR_PRECISION_BF16);
    return !gr_ok(context);
}

static const gr_program *last_program(void) {
    return recorder()->history.traces[0].program;
}

#define EACH_STEP(step)                                 \
    for (const gr_step *(step) = last_program()->steps; \
         (step) < last_program()->steps + last_program()->step_count; (step)++)

// NULL for a step that is all the device's own.
static const gr_kernel *kernel_of(const gr_step *step) {
    return step->launch_count ? last_program()->launches[step->first_launch].kernel : NULL;
}

// ---- GPT-2's own step, which is planned and compiled, and not run

static bool skip_dispatch(gr_gpu_device *device, const gr_gpu_work *work, gr_error *error) {
    (void)device, (void)work, (void)error;
    return true;
}

static void stop_running(void) {
    static gr_gpu_calls calls;
    calls = *card()->gpu.calls;
    calls.dispatch = skip_dispatch;
    card()->gpu.calls = &calls;
}

static void plan_gpt2_step(void) {
    stop_running();
    gr_gpt_trainer trainer = gr_start_gpt_trainer(context, gr_gpt2_presets[0], 8, 1024);
    gr_take_gpt_step(&trainer);
    gr_take_gpt_step(&trainer); // the first also casts the weights, and starts the averages
    assert_ok(context);
}

static bool assembles_in_registers(const char *ptx, gr_error *error) {
    gr_command ptxas = {.options = {"-arch=sm_90a", "--warn-on-spills",
                                    "--warn-on-local-memory-usage", "--warning-as-error",
                                    "/dev/stdin"}};
    assert_true(gr_find_command(&ptxas, "GRADUS_PTXAS", (const char *[]){"ptxas", NULL}, error));
    return gr_build(&recorder()->launcher->cache, ptxas.identity, ptx, gr_run_command, &ptxas,
                    error);
}

TEST_WITH(a_local_array_would_be_noticed, open_simulator, close_ref) {
    gr_error error = {0};
    assert_false(assembles_in_registers(
        ".version 7.0\n.target sm_75\n.address_size 64\n"
        ".entry k(.param .u64 p) { .local .b8 a[64]; .reg .u64 r, s;\n"
        "ld.param.u64 r, [p]; mov.u64 s, a; st.local.u64 [s], r;\n"
        "add.u64 s, s, r; ld.local.u64 s, [s]; st.global.u64 [r], s; ret; }\n",
        &error));
    assert_contains(error.message, "ocal memory");
}

TEST_WITH(no_kernel_of_gpt2_spills_or_has_a_local_array, open_simulator, close_ref) {
    plan_gpt2_step();
    const gr_binary *seen[64];
    int count = 0, epilogues = 0;
    EACH_STEP(step) {
        const gr_kernel *kernel = kernel_of(step);
        for (const gr_binary *binary = kernel ? kernel->binary : NULL; binary;
             binary = binary->next) {
            int at = 0;
            while (at < count && seen[at] != binary)
                at++;
            if (at < count)
                continue;
            assert_true(count < (int)GR_COUNT(seen));
            seen[count++] = binary;
            epilogues += kernel->ir->is_epilogue;
            gr_error error = {0};
            if (!assembles_in_registers((const char *)binary->bytes, &error))
                fail_msg("%s (%s): %s", kernel->ops, binary->gemm, error.message);
        }
    }
    assert_in_range(epilogues, 4, count - 1);
}

static int64_t widest_element(const gr_kernel_ir *ir) {
    size_t widest = 0;
    for (int i = 0; i < ir->operand_count; i++)
        if (gr_moves_per_element(ir, i) && gr_element_size(ir->operands[i].dtype) > widest)
            widest = gr_element_size(ir->operands[i].dtype);
    return (int64_t)widest;
}

static bool has_in_its_ptx(const gr_kernel *kernel, const char *text) {
    const char *start = strstr((const char *)kernel->binary->bytes, kernel->name);
    const char *end = strstr(start, "\n}\n"), *found = strstr(start, text);
    return found && found < end;
}

enum { EPILOGUE, NORM, COLUMN_SUMS, UPDATE, OTHER, KINDS };

static int kind_of(const gr_kernel *kernel) {
    const gr_kernel_ir *ir = kernel->ir;
    if (ir->is_epilogue)
        return EPILOGUE;
    if (ir->phases)
        return ir->held_strips == 3 && (ir->phases > 1 || ir->sums_columns) ? NORM : OTHER;
    if (ir->sums_columns)
        return COLUMN_SUMS;
    return strstr(kernel->ops, "sqrt, add, div") ? UPDATE : OTHER;
}

TEST_WITH(gpt2_takes_few_launches_of_16_bytes_a_thread, open_simulator, close_ref) {
    plan_gpt2_step();
    int launches[KINDS] = {0}, parameters = 0;
    EACH_STEP(step) {
        const gr_kernel *kernel = kernel_of(step);
        if (!kernel)
            continue;
        describe_case("%s", kernel->ops);
        launches[kind_of(kernel)]++;
        parameters += kind_of(kernel) == UPDATE ? step->launch_count : 0;
        assert_false(kernel->ir->is_wide);
        if (kernel->ir->is_epilogue || step->traffic < 1 << 20)
            continue;
        assert_int_equal(kernel->ir->run * widest_element(kernel->ir), 16);
        assert_true(has_in_its_ptx(kernel, "ld.global.nc.v4") ||
                    has_in_its_ptx(kernel, "ld.global.ca.v4"));
        assert_false(has_in_its_ptx(kernel, "div.u") || has_in_its_ptx(kernel, "div.s"));
        assert_true(!kernel->ir->phases || kernel->ir->held_strips); // each row is read once
    }
    assert_int_equal(launches[EPILOGUE], 12 * 5);
    assert_int_equal(launches[NORM], 2 * 25);
    assert_int_equal(launches[COLUMN_SUMS], 12 * 2 + 7); // two biases a layer, and all bands' sums
    assert_int_equal(launches[UPDATE], 6);
    assert_int_equal(parameters, 148);
    assert_int_equal(launches[OTHER], 9);
}

// A broadcast of a few floats has as many places as is wanted, and needs no memory.
TEST_WITH(indices_widen_at_two_to_the_31, open_simulator, close_ref) {
    stop_running();
    for (int64_t rows = (1 << 21) - 1; rows <= 1 << 21; rows++) {
        gr_tensor *row = gr_zeros(context, GR_F32, GR_SHAPE(1024));
        gr_tensor *column = gr_zeros(context, GR_F32, GR_SHAPE(rows, 1));
        assert_ok(context);
        gr_scope scope = gr_scope_begin(context);
        gr_scope_return(scope, gr_sum(gr_mul(column, row), 1));
        assert_ok(context);
        assert_int_equal(last_program()->step_count, 1);
        assert_int_equal(kernel_of(last_program()->steps)->ir->is_wide, rows == 1 << 21);
    }
}

// ---- The same rows, between products that are thin enough to be run

// Of the last program's kernels over rows of GPT-2's lengths, whose number it returns.
static int assert_whole_sectors(void) {
    assert_ok(context);
    int checked = 0;
    EACH_STEP(step) {
        const gr_kernel *kernel = kernel_of(step);
        if (!kernel || kernel->ir->is_epilogue || step->traffic < 64 << 10 ||
            last_program()->launches[step->first_launch].words[GR_COLUMNS_WORD] < 768)
            continue;
        gpusim_counters c;
        ((__typeof__(gpusimGetCounters) *)gr_cuda_symbol(card()->api, "gpusimGetCounters"))(
            kernel->name, &c, sizeof c);
        describe_case("%s", kernel->ops);
        assert_in_range(100 * (c.load_bytes + c.store_bytes) /
                            (32 * (c.load_sectors + c.store_sectors)),
                        90, 100);
        checked++;
    }
    return checked;
}

TEST_WITH(rows_of_gpt2s_lengths_use_their_sectors, open_simulator, close_ref) {
    enum { ROWS = 36, THIN = 8 };
    gr_module *model = gr_module_create(context, GR_F32);
    gr_layer_norm *norm = gr_layer_norm_create(model, "norm", 768);
    gr_linear *layers[] = {
        gr_linear_create(model, "a", THIN, 768), gr_linear_create(model, "b", 768, THIN),
        gr_linear_create(model, "c", THIN, 3072), gr_linear_create(model, "d", 3072, THIN)};
    gr_tensor *head = gr_require_grad(gr_uniform(context, GR_F32, GR_SHAPE(THIN, 50257), -1, 1));
    gr_tensor *x = gr_uniform(context, GR_F32, GR_SHAPE(ROWS, THIN), -1, 1);
    gr_tensor *labels = gr_zeros(context, GR_I32, GR_SHAPE(ROWS));
    gr_optimizer *optimizer = gr_adamw(model, 0.01);
    assert_ok(context);

    gr_cuda_symbol(card()->api, "gpusimResetCounters")();
    gr_scope scope = gr_scope_begin(context);
    x = gr_linear_forward(layers[1], gr_layer_norm_forward(norm, gr_linear_forward(layers[0], x)));
    x = gr_linear_forward(layers[3], gr_gelu_tanh(gr_linear_forward(layers[2], x)));
    gr_backward(gr_cross_entropy(gr_matmul(x, head), labels));
    gr_scope_end(scope);
    assert_in_range(assert_whole_sectors(), 4,
                    8); // the norm, its gradient, the loss, a bias's sums
    gr_optimizer_step(optimizer);
    assert_in_range(assert_whole_sectors(), 1, 4);
}
