// NVRTC, NVIDIA's compiler as a library. It is opened at its first use and never linked.
#pragma once

#include "jit/disk_cache.h"

typedef struct gr_nvrtc {
    void *library;
    int version;        // 13000 for 13.0
    const char *target; // of the next translation: "75", "80" or "90a"
} gr_nvrtc;

// Fails if there is none whose PTX a driver of that version takes. $GRADUS_NVRTC names the file.
bool gr_open_nvrtc(gr_nvrtc *nvrtc, int driver_version, gr_error *error);

// A gr_translate, whose `compiler` is a gr_nvrtc.
gr_translate gr_run_nvrtc;
