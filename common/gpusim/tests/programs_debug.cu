// programs.cu under a second name, to be compiled with -G.
#include "programs.cu"
