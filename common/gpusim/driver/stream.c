// The lives of streams and events. What puts work into a stream is in submit.c and copy.c.
#include "driver/driver.h"

enum { GREATEST_PRIORITY = -5 };

static uint64_t stream_count, thread_count;
static _Thread_local uint64_t this_thread;

static void finish_stream(void *object) {
    CUstream stream = object;
    CUcontext context = stream->object.context;
    sim_orphan_work(stream);
    sim_leave_timeline(stream->timeline);
    CUstream *link = &context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    if (context->legacy == stream)
        context->legacy = NULL;
}

CUresult sim_create_stream(CUcontext context, unsigned flags, CUstream *stream) {
    CUstream made = sim_new((sim_object){SIM_STREAM, context, finish_stream}, sizeof *made);
    if (!made)
        return CUDA_ERROR_OUT_OF_MEMORY;
    made->number = context->legacy ? ++stream_count : 0;
    made->timeline = sim_take_timeline();
    made->flags = flags;
    made->next = context->streams;
    *stream = context->streams = made;
    return CUDA_SUCCESS;
}

static CUresult stream_of_this_thread(CUcontext context, CUstream *stream) {
    if (!this_thread)
        this_thread = ++thread_count;
    for (*stream = context->streams; *stream; *stream = (*stream)->next)
        if ((*stream)->thread == this_thread)
            return CUDA_SUCCESS;
    SIM_TRY(sim_create_stream(context, 0, stream));
    (*stream)->thread = this_thread;
    return CUDA_SUCCESS;
}

CUresult sim_find_stream(CUstream *stream, CUstream fallback) {
    CUstream handle = *stream ? *stream : fallback;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        SIM_TRY(sim_check_handle(handle, SIM_STREAM));
        return handle->object.context->fault;
    }
    CUcontext context;
    SIM_TRY(sim_current(&context));
    *stream = context->legacy;
    return handle == CU_STREAM_LEGACY ? CUDA_SUCCESS : stream_of_this_thread(context, stream);
}

CUresult sim_resolve_stream(CUstream *stream, CUstream fallback) {
    SIM_TRY(sim_find_stream(stream, fallback));
    if (!*stream || !(*stream)->capture)
        return CUDA_SUCCESS;
    (*stream)->capture_spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned int flags, int priority) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(phStream && flags <= CU_STREAM_NON_BLOCKING);
    SIM_TRY(sim_create_stream(context, flags, phStream));
    if (priority < 0)
        (*phStream)->priority = priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags) {
    return cuStreamCreateWithPriority(phStream, Flags, 0);
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    if (leastPriority)
        *leastPriority = 0;
    if (greatestPriority)
        *greatestPriority = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hStream, SIM_STREAM));
    sim_delete(hStream);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_REQUIRE(phEvent && Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *phEvent = sim_new((sim_object){SIM_EVENT, context, NULL}, sizeof **phEvent);
    if (!*phEvent)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*phEvent)->flags = Flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hEvent, SIM_EVENT));
    sim_delete(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hEvent, SIM_EVENT));
    return sim_poll(hEvent->object.context, &hEvent->clock);
}

CUresult cuEventSynchronize(CUevent hEvent) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hEvent, SIM_EVENT));
    return sim_wait(hEvent->object.context, &hEvent->clock);
}

// How long the simulation took says nothing about a GPU, so there is no time to give.
CUresult cuEventElapsedTime_v2(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(hStart, SIM_EVENT));
    SIM_TRY(sim_check_handle(hEnd, SIM_EVENT));
    SIM_REQUIRE(pMilliseconds);
    if (!hStart->recorded || !hEnd->recorded ||
        (hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    return CUDA_ERROR_NOT_SUPPORTED;
}
