// NVIDIA's TU116 and TU117 chips have no tensor cores. Yet they report compute capability 7.5, as
// the T4 does, and accept its matrix instructions, which they run slowly on their ordinary units.
// No attribute tells the two kinds apart, so the card's name has to.
#pragma once

#include <stdbool.h>
#include <string.h>

// `model` is the name that CUDA or Vulkan gives, such as "NVIDIA GeForce GTX 1650 Ti".
static inline bool gr_lacks_tensor_cores(const char *model) {
    static const char *const names[] = {"GTX 16", "MX450", "MX550", "T400",  "T500",    "T550",
                                        "T600",   "T1000", "T1200", "T2000", "CMP 30HX"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strstr(model, names[i]))
            return true;
    return false;
}
