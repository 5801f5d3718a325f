// Entering and leaving public functions.
#include "tensor/call.h"

#include <string.h>

static void check_inputs(const gr_call *call) {
    for (int i = 0; i < call->count; i++) {
        if (!call->inputs[i])
            gr_refuse(call->context, "operand %d is NULL", i + 1);
        else if (call->inputs[i]->context != call->context)
            gr_refuse(call->context, "operand %d belongs to another context", i + 1);
        else if (call->inputs[i]->references == 0)
            gr_refuse(call->context, "operand %d was freed when its scope ended", i + 1);
    }
}

bool gr_enter(gr_call *call) {
    for (int i = 0; i < call->count && !call->context; i++)
        call->context = call->inputs[i] ? call->inputs[i]->context : NULL;
    if (!call->context || !gr_claim(call->context))
        return false;
    if (!gr_ok(call->context)) {
        gr_unclaim(call->context);
        return false;
    }

    call->context->call_depth++;
    call->mark = call->context->scoped_count;
    check_inputs(call);
    if (gr_ok(call->context))
        return true;
    gr_leave(call, NULL);
    return false;
}

bool gr_enter_real(gr_call *call) {
    if (!gr_enter(call))
        return false;
    if (gr_check_real(call->inputs[0]))
        return true;
    gr_leave(call, NULL);
    return false;
}

// "gr_add(f32 [2, 3], f32 [4]): <the cause>"
static void sign_failure(const gr_call *call) {
    char operands[GR_COMPOUND_INPUTS * (sizeof(gr_shape_text) + 16)] = "";
    size_t used = 0;
    for (int i = 0; i < call->count; i++) {
        const gr_tensor *input = call->inputs[i];
        used += (size_t)snprintf(
            operands + used, sizeof operands - used, "%s%s%s%s%s", i == 0 ? "(" : ", ",
            input ? gr_element_name(input->view.dtype) : "NULL", input ? " " : "",
            input ? gr_describe_shape(input->view.shape).text : "",
            i == call->count - 1 ? ")" : "");
    }
    gr_error_prefix(&call->context->error, "%s%s", call->name, operands);
}

const char *gr_cause_in(const char *message) {
    const char *after = message + strspn(message, "abcdefghijklmnopqrstuvwxyz_");
    const char *cause = strstr(after, ": ");
    bool is_signed = strncmp(message, "gr_", 3) == 0 && cause && (cause == after || *after == '(');
    return is_signed ? cause + 2 : message;
}

gr_tensor *gr_leave(gr_call *call, gr_tensor *result) {
    gr_context *context = call->context;
    result = gr_scope_return((gr_scope){context, call->mark}, gr_ok(context) ? result : NULL);
    // Only the outermost call signs: it is the one that the user wrote.
    if (--context->call_depth == 0 && !gr_ok(context))
        sign_failure(call);
    gr_unclaim(context);
    return result;
}

gr_status gr_leave_status(gr_call *call) {
    gr_leave(call, NULL);
    return gr_status_of(call->context);
}

gr_status gr_call_status(const gr_call *call) {
    // A NULL tensor no longer knows which context failed, or why.
    return call->context || call->count == 0 ? gr_status_of(call->context) : GR_INVALID;
}
