// The functions that the library exports: those of cuda.h and gpusim.h that it defines.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <gpusim.h>

// Versions of calls that only some releases of cuda.h declare.
#undef cuEventElapsedTime
#undef cuGetProcAddress
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev);
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags);
#if CUDA_VERSION < 12050
typedef struct CUctxCreateParams_st CUctxCreateParams;
CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags,
                        CUdevice dev);
#endif
#if CUDA_VERSION < 12080
CUresult cuEventElapsedTime_v2(float *pMilliseconds, CUevent hStart, CUevent hEnd);
#endif
#if CUDA_VERSION < 13000
CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx);
CUresult cuCtxSynchronize_v2(CUcontext ctx);
#endif
#pragma GCC visibility pop
