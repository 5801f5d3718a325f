// The layout of DLPack 1.x, as its specification fixes it.
#pragma once

#include <stdint.h>

enum { GR_DLPACK_MAJOR = 1 };
enum { GR_DLPACK_READ_ONLY = 1 }; // a flag

// Devices. The last two are host memory that a GPU's driver has pinned.
enum { GR_DLPACK_CPU = 1, GR_DLPACK_CUDA_HOST = 3, GR_DLPACK_ROCM_HOST = 11 };

enum {
    GR_DLPACK_INT,
    GR_DLPACK_UINT,
    GR_DLPACK_FLOAT,
    GR_DLPACK_HANDLE,
    GR_DLPACK_BFLOAT,
    GR_DLPACK_COMPLEX,
    GR_DLPACK_BOOL,
};

typedef struct gr_dlpack_type {
    uint8_t code, bits;
    uint16_t lanes;
} gr_dlpack_type;

typedef struct DLManagedTensorVersioned {
    // These three stay where they are in every version.
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self); // may be NULL

    uint64_t flags;
    struct gr_dlpack_tensor {
        void *data;
        struct {
            int32_t type, id;
        } device;
        int32_t ndim;
        gr_dlpack_type dtype;
        int64_t *shape;
        int64_t *strides; // in elements; NULL means row-major
        uint64_t byte_offset;
    } dl_tensor;
} gr_dlpack;
