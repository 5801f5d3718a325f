// OpenBLAS, the ladder's baseline. It is opened at the first use and never linked, so a program
// that does not measure it needs neither the library nor its threads, which spin when idle.
#pragma once

#include "harness/stage.h"

// Whether the library is installed.
bool gr_openblas_installed(void);

gr_host_gemm gr_openblas_gemm;
