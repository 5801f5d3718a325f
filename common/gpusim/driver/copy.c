// The calls that copy and set memory. Each names its two sides and hands them to transfer.c.
#include "driver/driver.h"

enum { ASYNC = false, WAIT = true };

static CUstream named(CUstream stream) {
    return stream ? stream : SIM_DEFAULT_STREAM;
}

static sim_side device(CUdeviceptr address) {
    return (sim_side){address, 0, CU_MEMORYTYPE_DEVICE};
}

static sim_side host(const void *pointer) {
    return (sim_side){(uintptr_t)pointer, 0, CU_MEMORYTYPE_HOST};
}

static sim_side either(CUdeviceptr address) {
    return (sim_side){address, 0, CU_MEMORYTYPE_UNIFIED};
}

static sim_side rows(CUdeviceptr address, size_t pitch) {
    return (sim_side){address, pitch, CU_MEMORYTYPE_DEVICE};
}

static CUresult copy_2d(const CUDA_MEMCPY2D *c, CUstream stream, bool wait) {
    SIM_REQUIRE(c);
    if (c->srcMemoryType == CU_MEMORYTYPE_ARRAY || c->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        return CUDA_ERROR_NOT_SUPPORTED;
    uint64_t to = c->dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)c->dstHost : c->dstDevice;
    uint64_t from = c->srcMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)c->srcHost : c->srcDevice;
    to += c->dstY * c->dstPitch + c->dstXInBytes;
    from += c->srcY * c->srcPitch + c->srcXInBytes;
    return sim_copy((sim_side){to, c->dstPitch, c->dstMemoryType},
                    (sim_side){from, c->srcPitch, c->srcMemoryType}, c->WidthInBytes, c->Height,
                    named(stream), wait);
}

static CUresult copy_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t bytes, CUstream stream) {
    SIM_LOCK();
    SIM_TRY(sim_check_handle(to_context, SIM_CONTEXT));
    SIM_TRY(sim_check_handle(from_context, SIM_CONTEXT));
    return sim_copy(device(to), device(from), bytes, 1, named(stream), ASYNC);
}

// Unlike its Async form, this comes after all work of the three contexts, and before all to come.
CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount) {
    SIM_LOCK();
    SIM_TRY(cuCtxSynchronize_v2(dstContext));
    SIM_TRY(cuCtxSynchronize_v2(srcContext));
    SIM_TRY(cuCtxSynchronize());
    SIM_TRY(copy_peer(dstDevice, dstContext, srcDevice, srcContext, ByteCount, NULL));
    return cuCtxSynchronize();
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream) {
    return copy_peer(dstDevice, dstContext, srcDevice, srcContext, ByteCount, hStream);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *pCopy) {
    return copy_2d(pCopy, NULL, WAIT);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy) {
    return copy_2d(pCopy, NULL, WAIT);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
    return copy_2d(pCopy, hStream, ASYNC);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    return sim_copy(either(dst), either(src), ByteCount, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    return sim_copy(either(dst), either(src), ByteCount, 1, named(hStream), ASYNC);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    return sim_copy(device(dstDevice), host(srcHost), ByteCount, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    return sim_copy(device(dstDevice), host(srcHost), ByteCount, 1, named(hStream), ASYNC);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    return sim_copy(host(dstHost), device(srcDevice), ByteCount, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    return sim_copy(host(dstHost), device(srcDevice), ByteCount, 1, named(hStream), ASYNC);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
    return sim_copy(device(dstDevice), device(srcDevice), ByteCount, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    return sim_copy(device(dstDevice), device(srcDevice), ByteCount, 1, named(hStream), ASYNC);
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N) {
    return sim_memset(device(dstDevice), uc, sizeof uc, N, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    return sim_memset(device(dstDevice), uc, sizeof uc, N, 1, named(hStream), ASYNC);
}

CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N) {
    return sim_memset(device(dstDevice), us, sizeof us, N, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream) {
    return sim_memset(device(dstDevice), us, sizeof us, N, 1, named(hStream), ASYNC);
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned int ui, size_t N) {
    return sim_memset(device(dstDevice), ui, sizeof ui, N, 1, SIM_DEFAULT_STREAM, WAIT);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned int ui, size_t N, CUstream hStream) {
    return sim_memset(device(dstDevice), ui, sizeof ui, N, 1, named(hStream), ASYNC);
}

CUresult cuMemsetD2D8(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                      size_t Height) {
    return sim_memset(rows(dstDevice, dstPitch), uc, sizeof uc, Width, Height, SIM_DEFAULT_STREAM,
                      WAIT);
}

CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                           size_t Height, CUstream hStream) {
    return sim_memset(rows(dstDevice, dstPitch), uc, sizeof uc, Width, Height, named(hStream),
                      ASYNC);
}

CUresult cuMemsetD2D16(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width,
                       size_t Height) {
    return sim_memset(rows(dstDevice, dstPitch), us, sizeof us, Width, Height, SIM_DEFAULT_STREAM,
                      WAIT);
}

CUresult cuMemsetD2D16Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width,
                            size_t Height, CUstream hStream) {
    return sim_memset(rows(dstDevice, dstPitch), us, sizeof us, Width, Height, named(hStream),
                      ASYNC);
}

CUresult cuMemsetD2D32(CUdeviceptr dstDevice, size_t dstPitch, unsigned int ui, size_t Width,
                       size_t Height) {
    return sim_memset(rows(dstDevice, dstPitch), ui, sizeof ui, Width, Height, SIM_DEFAULT_STREAM,
                      WAIT);
}

CUresult cuMemsetD2D32Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned int ui, size_t Width,
                            size_t Height, CUstream hStream) {
    return sim_memset(rows(dstDevice, dstPitch), ui, sizeof ui, Width, Height, named(hStream),
                      ASYNC);
}
