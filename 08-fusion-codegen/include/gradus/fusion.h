// Fusion. Open a device as "fused:cpu", "fused:cuda:0" or "fused" (which takes the best one), and
// the same model code runs in generated kernels, from the moment that compiling them pays. The
// results have the same bits before and after.
//
// Such a context records its work, and runs it when a value is read, at gr_synchronize and at the
// end of an optimizer's step. So a lack of memory may be reported by one of those; what is left of
// the recorded work is then dropped, and its results are undefined. Parameters and an optimizer's
// state stay usable; zero the gradients, and reset any gr_cache. A result that is still in scope
// when the work runs has to be stored, so release what you will not read.
#pragma once

#include <gradus/context.h>

#include <stdbool.h>

// Off, each operation runs at once in the device's own kernels. GRADUS_FUSE=0 starts a context so.
GR_API gr_status gr_set_fusion(gr_context *context, bool on);

// While on, all work is compiled, and each kernel is waited for and timed. Turning it on forgets
// the earlier times.
GR_API gr_status gr_set_profiling(gr_context *context, bool on);

typedef enum gr_report {
    GR_REPORT_TRACE = 0,  // the instructions as they were given
    GR_REPORT_GRAPH = 1,  // those that are needed, and what each must wait for
    GR_REPORT_GROUPS = 2, // which share a kernel, and why the others do not
    GR_REPORT_DOT = 3,    // the same for Graphviz
    GR_REPORT_MEMORY = 4, // where the temporaries lie
    GR_REPORT_LAUNCHES = 5,
    GR_REPORT_C = 6, // the kernels' source, on any device; it compiles as it stands
    GR_REPORT_CUDA = 7,
    GR_REPORT_GLSL = 8,
    GR_REPORT_PROFILE = 9, // time and bytes for each kernel
} gr_report;

// Describes the work that has been recorded, or if there is none, the last that was run. It runs
// nothing. The text is for people, and lasts until the next report.
GR_API const char *gr_explain(gr_context *context, gr_report what);

// A replay repeats the device's part of a step, on the same tensors, at almost no cost to the host:
//
//     gr_capture_begin(context);
//     gr_tensor *loss = gr_keep(step(x, labels));   // after one such step without a capture
//     gr_replay *replay = gr_capture_end(context);  // which runs it
//     for (...) { gr_write(x, ...); gr_write(labels, ...); gr_replay_run(replay); gr_item(loss); }
//
// The step cannot read a value. What it takes from the host is taken once, in the capture: the
// model's layers, their precision and dropout, and what is frozen. Every setting of an optimizer
// may change between runs. A step that adds to a gr_cache continues wherever the cache then ends,
// and is refused when that is full. A replay lasts until it is destroyed, or gr_close.
typedef struct gr_replay gr_replay;

GR_API gr_status gr_capture_begin(gr_context *context);
GR_API gr_replay *gr_capture_end(gr_context *context);
GR_API gr_status gr_replay_run(gr_replay *replay);
GR_API void gr_replay_destroy(gr_replay *replay);
