// Whether a device that a test was asked to use is there.
#pragma once

#include <stdbool.h>

typedef struct probe {
    int exit_status; // 0 if the device opens; otherwise what the program should return
    bool has_f64;
} probe;

// A device that is absent means a skip, and any other failure a failure. It prints the reason.
probe probe_device(const char *name);
