// The rungs, lowest first. To add your own, write gr_rung_mine in mine.c and give it a line here.
// RUNG(its name, its file and function, the largest size at which it is worth timing)
RUNG("naive", naive, 512)
RUNG("loop-order", loop_order, 1024)
RUNG("cache-blocking", cache_blocking, 1024)
RUNG("simd", simd, 2048)
RUNG("packing", packing, 2048)
RUNG("threads", threads, 4096)
RUNG("tuned", tuned, 4096)
