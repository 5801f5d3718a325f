// The switches, and the reports. A report runs the passes again, apart from the device.
#include "jit/fusion_call.h"

#include <gradus/fusion.h>

gr_status gr_set_fusion(gr_context *context, bool on) {
    gr_call call = GR_CALL_ON(context);
    gr_recorder *self = gr_enter_fused(&call);
    if (!self)
        return gr_call_status(&call);
    if (self->backend.capturing || gr_run_trace(self, &context->error))
        self->fuses = on;
    return gr_leave_status(&call);
}

gr_status gr_set_profiling(gr_context *context, bool on) {
    gr_call call = GR_CALL_ON(context);
    gr_recorder *self = gr_enter_fused(&call);
    if (!self)
        return gr_call_status(&call);
    if (on && gr_only_counts(self))
        gr_refuse(context, "%s only counts, so it has no times", self->backend.name);
    else if (self->backend.capturing || gr_run_trace(self, &context->error))
        self->profiles = on;
    if (on)
        gr_clear_profile(self);
    return gr_leave_status(&call);
}

static void print_source(gr_string_buffer *out, const gr_dialect *dialect,
                         const gr_kernel *kernels) {
    bool glsl = dialect == &gr_glsl_dialect;
    gr_string_printf(out, "%s", glsl ? "#version 460\n" : "");
    gr_flatten(out, dialect->prelude);
    const gr_kernel *entry = NULL;
    for (const gr_kernel *kernel = kernels; kernel; kernel = kernel->next_new) {
        gr_render(out, dialect, kernel);
        entry = entry || kernel->ir->is_epilogue ? entry : kernel;
    }
    if (glsl && entry)
        gr_string_printf(out, GR_GLSL_MAIN, entry->name);
    else if (glsl)
        gr_string_printf(out, "\nvoid main() {}\n");
}

static bool print_graph(gr_string_buffer *out, const gr_trace *sealed, gr_fusing fusing,
                        gr_report what) {
    gr_graph graph;
    bool ok = gr_analyze(&graph, sealed, fusing);
    if (ok)
        (what == GR_REPORT_GRAPH    ? gr_print_graph
         : what == GR_REPORT_GROUPS ? gr_print_groups
                                    : gr_print_dot)(out, &graph);
    gr_free_graph(&graph);
    return ok;
}

static bool print_program(gr_string_buffer *out, const gr_trace *sealed, gr_planning planning,
                          gr_report what) {
    static const gr_dialect *const dialects[GR_REPORT_PROFILE] = {
        [GR_REPORT_C] = &gr_c_dialect,
        [GR_REPORT_CUDA] = &gr_cuda_dialect,
        [GR_REPORT_GLSL] = &gr_glsl_dialect};
    const gr_dialect *dialect = dialects[what];
    gr_library library = {0};
    planning.library = &library;
    if (dialect) {
        planning.fusing = dialect->fusing;
        planning.generate_all = true;
    }
    gr_program *program = gr_plan_program(sealed, planning);
    if (program && dialect)
        print_source(out, dialect, library.new_kernels);
    else if (program)
        (what == GR_REPORT_MEMORY ? gr_print_memory : gr_print_program)(out, program);
    bool ok = program != NULL;
    gr_release_program(program);
    gr_free_kernels(gr_take_kernels(&library, GR_IDLE_KERNELS));
    return ok;
}

static bool print_report(gr_recorder *self, const gr_trace *sealed, gr_report what) {
    gr_string_buffer *out = &self->report;
    gr_planning planning = {NULL, self->launcher->fusing, self->generate_all};
    if (what == GR_REPORT_TRACE)
        gr_print_trace(out, sealed);
    else if (what == GR_REPORT_PROFILE)
        gr_print_profile(out, self);
    else if (what == GR_REPORT_GRAPH || what == GR_REPORT_GROUPS || what == GR_REPORT_DOT)
        return print_graph(out, sealed, planning.fusing, what);
    else
        return print_program(out, sealed, planning, what);
    return true;
}

const char *gr_explain(gr_context *context, gr_report what) {
    gr_call call = GR_CALL_ON(context);
    gr_recorder *self = gr_enter_fused(&call);
    if (!self)
        return NULL;
    size_t unsealed = self->trace.size;
    bool pending = self->trace.length > 0 || !self->last.sealed;
    gr_string_clear(&self->report);
    if ((unsigned)what > GR_REPORT_PROFILE)
        gr_refuse(context, "%d is not a report", (int)what);
    else if (what == GR_REPORT_CUDA && !gr_has_dialect(&gr_cuda_dialect))
        gr_refuse(context, "CUDA source needs a build from a tree that has 05-cuda");
    else if (what == GR_REPORT_GLSL && !gr_has_dialect(&gr_glsl_dialect))
        gr_refuse(context, "GLSL source needs a build from a tree that has 06-vulkan");
    else if ((pending && !gr_trace_seal(&self->trace, self->buffers)) ||
             !print_report(self, pending ? &self->trace : &self->last, what) || self->report.failed)
        gr_out_of_memory(context);
    self->trace.size = unsealed;
    self->trace.sealed = false;
    return gr_leave_status(&call) == GR_OK ? self->report.text : NULL;
}
