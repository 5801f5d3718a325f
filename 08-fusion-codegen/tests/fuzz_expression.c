// An expression for `gradus emit`, with the options that its length picks. It is never run.
#include "app/session.h"
#include "fuzz/fuzz.h"
#include "jit/recorder.h"
#include "tensor/core.h"

#include <stdio.h>

// A GPU's dialect needs the files of that GPU's chapter.
#if defined(GR_WITH_CUDA) && defined(GR_WITH_VULKAN)
enum { TARGETS = 3 };
#else
enum { TARGETS = 1 };
#endif

bool gr_fuzz_one(const char *input, size_t size) {
    static const gr_size_list shapes[] = {{2, {2, 3}}, {1, {1}}, {3, {4, 1, 70000}}};
    static bool silenced;
    GR_HOLDS(silenced || freopen("/dev/null", "w", stdout));
    silenced = true;

    gr_context *context = gr_open("fused:cpu");
    session s = {.chosen = {.operand = input,
                            .grad = size % 2,
                            .target = (int64_t)(size / 2 % TARGETS),
                            .shape = shapes[size / 6 % 3]},
                 .context = context,
                 .error = &context->error};
    emit(&s);
    GR_HOLDS(gr_ok(context) != s.misused && gr_recorder_of(context->backend)->launches == 0);
    bool emitted = gr_ok(context) || gr_fuzz_refused(s.error, "column ");
    gr_close(context);
    return emitted;
}
