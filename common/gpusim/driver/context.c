// Contexts: each device's primary one, those that a program creates, and each thread's stack.
#include "driver/driver.h"

enum { STACK_DEPTH = 64 };

static CUcontext primaries[SIM_MAX_DEVICES]; // a handle outlives release and reset
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local int depth;

// The current context, whatever faults it has had.
static CUresult top(CUcontext *context) {
    SIM_TRY(sim_ready());
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    *context = stack[depth - 1];
    bool alive = sim_check_handle(*context, SIM_CONTEXT) == CUDA_SUCCESS && (*context)->active;
    return alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult sim_current(CUcontext *context) {
    SIM_TRY(top(context));
    return (*context)->fault;
}

static CUresult create(CUdevice device, CUcontext *context) {
    *context = sim_new((sim_object){.kind = SIM_CONTEXT}, sizeof **context);
    if (!*context)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*context)->device = device;
    return CUDA_SUCCESS;
}

static CUresult activate(CUcontext context) {
    if (context->active)
        return CUDA_SUCCESS;
    SIM_TRY(sim_create_stream(context, 0, &context->legacy));
    context->devices = UINT64_C(1) << context->device;
    context->fault = CUDA_SUCCESS;
    context->active = true;
    return CUDA_SUCCESS;
}

static void deactivate(CUcontext context) {
    sim_drain(context);
    sim_delete_all_in(context);
    context->active = false;
}

static CUresult primary_of(CUdevice device, CUcontext *context) {
    SIM_TRY(sim_check_device(device));
    if (!primaries[device])
        SIM_TRY(create(device, &primaries[device]));
    *context = primaries[device];
    (*context)->primary = true;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    SIM_LOCK();
    SIM_REQUIRE(pctx);
    SIM_TRY(primary_of(dev, pctx));
    SIM_TRY(activate(*pctx));
    (*pctx)->retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(primary_of(dev, &context));
    if (context->retained == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--context->retained == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(primary_of(dev, &context));
    deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned int flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(primary_of(dev, &context));
    SIM_REQUIRE(flags <= CU_CTX_FLAGS_MASK);
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(primary_of(dev, &context));
    SIM_REQUIRE(flags && active);
    *flags = context->flags;
    *active = context->active;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev) {
    SIM_LOCK();
    SIM_TRY(sim_check_device(dev));
    SIM_REQUIRE(pctx && flags <= CU_CTX_FLAGS_MASK && depth < STACK_DEPTH);
    SIM_TRY(create(dev, pctx));
    (*pctx)->flags = flags;
    CUresult result = activate(*pctx);
    if (result == CUDA_SUCCESS)
        stack[depth++] = *pctx;
    else
        sim_delete(*pctx);
    return result;
}

CUresult cuCtxDestroy(CUcontext ctx) {
    SIM_LOCK();
    SIM_REQUIRE(ctx);
    SIM_TRY(sim_check_handle(ctx, SIM_CONTEXT));
    if (ctx->primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    deactivate(ctx);
    if (depth > 0 && stack[depth - 1] == ctx)
        depth--;
    sim_delete(ctx);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    SIM_LOCK();
    SIM_REQUIRE(ctx && depth < STACK_DEPTH);
    SIM_TRY(sim_check_handle(ctx, SIM_CONTEXT));
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    SIM_LOCK();
    SIM_TRY(sim_ready());
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (pctx)
        *pctx = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    SIM_LOCK();
    SIM_TRY(ctx ? sim_check_handle(ctx, SIM_CONTEXT) : sim_ready());
    if (depth > 0)
        depth--;
    if (ctx)
        stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    SIM_LOCK();
    SIM_TRY(sim_ready());
    SIM_REQUIRE(pctx);
    *pctx = depth > 0 ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

static CUresult given_or_current(CUcontext *context) {
    return *context ? sim_check_handle(*context, SIM_CONTEXT) : top(context);
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx) {
    SIM_LOCK();
    SIM_TRY(given_or_current(&ctx));
    SIM_REQUIRE(device);
    *device = ctx->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned int *flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(top(&context));
    SIM_REQUIRE(flags);
    *flags = context->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext ctx) {
    SIM_LOCK();
    SIM_TRY(given_or_current(&ctx));
    SIM_TRY(sim_check_captures(ctx, true));
    sim_clock clock = sim_context_clock(ctx);
    return sim_wait(ctx, &clock);
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned int Flags) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_TRY(sim_check_handle(peerContext, SIM_CONTEXT));
    SIM_REQUIRE(Flags == 0);
    if (peerContext->device == context->device || !sim_machine()->has_peer_access)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context->devices >> peerContext->device & 1)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    context->devices |= UINT64_C(1) << peerContext->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext) {
    SIM_LOCK();
    CUcontext context;
    SIM_TRY(sim_current(&context));
    SIM_TRY(sim_check_handle(peerContext, SIM_CONTEXT));
    if (peerContext->device == context->device || !(context->devices >> peerContext->device & 1))
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    context->devices &= ~(UINT64_C(1) << peerContext->device);
    return CUDA_SUCCESS;
}
