// Recording a fault.
#include "fault.h"

#include <stdarg.h>
#include <stdio.h>

bool sim_fail(sim_fault *fault, sim_fault_kind kind, int lane, const char *format, ...) {
    if (fault->kind != SIM_NO_FAULT)
        return false;
    fault->kind = kind;
    fault->lane = lane;
    va_list values;
    va_start(values, format);
    vsnprintf(fault->detail, sizeof fault->detail, format, values);
    va_end(values);
    return false;
}
