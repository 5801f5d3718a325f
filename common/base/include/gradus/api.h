// What every public header shares: the export mark and the status codes.
#pragma once

#ifdef __cplusplus
#define GR_API extern "C" __attribute__((visibility("default")))
#else
#define GR_API extern __attribute__((visibility("default")))
#endif

typedef enum gr_status {
    GR_OK = 0,
    GR_INVALID = 1,     // the caller's mistake: a wrong shape, type, index or order of calls
    GR_NO_MEMORY = 2,   // the host or the device is full
    GR_UNSUPPORTED = 3, // a sound request that this device or this build cannot serve
    GR_DEVICE = 4,      // a device is missing or has failed
    GR_IO = 5,          // a file could not be read or written
    GR_FORMAT = 6,      // a file's contents are wrong
    GR_NOT_FINITE = 7,  // a gradient was infinite or NaN, so an optimizer took no step
} gr_status;
