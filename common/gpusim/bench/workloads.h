// The sizes of the benchmark's kernels. Each has one thread for each element.
#pragma once

enum { SIZE = 192, TILE = 16, THREADS = TILE * TILE };
