// The rungs that are one shader each. To add your own, write kernels/gemm/mine.comp, with at most
// 256 threads in a workgroup, and give it a line here.
// RUNG(its name, its file, the rows and columns of a workgroup's tile)
RUNG("naive", naive, 16, 16)
RUNG("shared-tiles", shared_tiles, 16, 16)
RUNG("double-buffered", double_buffered, 16, 16)
