// The rungs that are one kernel each. To add your own, write gemm_mine in kernels/gemm/mine.cu and
// give it a line here.
// RUNG(its name, its file and kernel, the side of a block's tile, the block's threads in x and y)
RUNG("naive", naive, GR_NAIVE_SIDE, GR_NAIVE_SIDE, GR_NAIVE_SIDE)
RUNG("coalesced", coalesced, GR_NAIVE_SIDE, GR_NAIVE_SIDE, GR_NAIVE_SIDE)
RUNG("shared-tiles", shared_tiles, GR_SHARED_SIDE, GR_SHARED_SIDE, GR_SHARED_SIDE)
RUNG("register-tiles", register_tiles, GR_REGISTER_SIDE, GR_REGISTER_THREADS, 1)
RUNG("vector-loads", vector_loads, GR_REGISTER_SIDE, GR_REGISTER_THREADS, 1)
