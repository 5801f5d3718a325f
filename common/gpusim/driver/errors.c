// The names and meanings of the error codes.
#include "driver/api.h"

#include <stddef.h>

typedef struct error_text {
    CUresult code;
    const char *name, *meaning;
} error_text;

#define NAMED(code) code, #code

static const error_text errors[] = {
    {NAMED(CUDA_SUCCESS), "no error"},
    {NAMED(CUDA_ERROR_INVALID_VALUE), "invalid argument"},
    {NAMED(CUDA_ERROR_OUT_OF_MEMORY), "out of memory"},
    {NAMED(CUDA_ERROR_NOT_INITIALIZED), "initialization error"},
    {NAMED(CUDA_ERROR_DEINITIALIZED), "driver shutting down"},
    {NAMED(CUDA_ERROR_NO_DEVICE), "no CUDA-capable device is detected"},
    {NAMED(CUDA_ERROR_INVALID_DEVICE), "invalid device ordinal"},
    {NAMED(CUDA_ERROR_INVALID_IMAGE), "device kernel image is invalid"},
    {NAMED(CUDA_ERROR_INVALID_CONTEXT), "invalid device context"},
    {NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU), "no kernel image is available for this device"},
    {NAMED(CUDA_ERROR_UNSUPPORTED_LIMIT), "this limit is not supported"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED),
     "peer access is not supported between these devices"},
    {NAMED(CUDA_ERROR_INVALID_PTX), "the PTX could not be compiled"},
    {NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION), "the PTX is newer than the driver"},
    {NAMED(CUDA_ERROR_FILE_NOT_FOUND), "file not found"},
    {NAMED(CUDA_ERROR_OPERATING_SYSTEM), "a call to the operating system failed"},
    {NAMED(CUDA_ERROR_INVALID_HANDLE), "invalid resource handle"},
    {NAMED(CUDA_ERROR_ILLEGAL_STATE), "the operation cannot be done in this state"},
    {NAMED(CUDA_ERROR_NOT_FOUND), "named symbol not found"},
    {NAMED(CUDA_ERROR_NOT_READY), "device not ready"},
    {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), "an illegal memory access was encountered"},
    {NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES), "too many resources requested for launch"},
    {NAMED(CUDA_ERROR_LAUNCH_TIMEOUT), "the launch timed out"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED), "peer access is already enabled"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED), "peer access has not been enabled"},
    {NAMED(CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE), "the primary context is already active"},
    {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), "context is destroyed"},
    {NAMED(CUDA_ERROR_ASSERT), "device-side assert triggered"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED), "the host memory is already registered"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED), "the host memory is not registered"},
    {NAMED(CUDA_ERROR_ILLEGAL_INSTRUCTION), "an illegal instruction was encountered"},
    {NAMED(CUDA_ERROR_MISALIGNED_ADDRESS), "misaligned address"},
    {NAMED(CUDA_ERROR_LAUNCH_FAILED), "unspecified launch failure"},
    {NAMED(CUDA_ERROR_NOT_PERMITTED), "operation not permitted"},
    {NAMED(CUDA_ERROR_NOT_SUPPORTED), "operation not supported"},
    {NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH),
     "the display driver and the CUDA driver do not match"},
    {NAMED(CUDA_ERROR_UNKNOWN), "unknown error"},
};

static const error_text *find(CUresult code) {
    static const error_text none = {0};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            return &errors[i];
    return &none;
}

static CUresult give(const char **out, const char *text) {
    if (out)
        *out = text;
    return out && text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
    return give(pStr, find(error)->name);
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    return give(pStr, find(error)->meaning);
}
