// Two fixed pieces of work, which show how the host is doing at this moment.
#pragma once

// Plain arithmetic on this thread. It slows down when the clock does, or another thread shares the
// core.
double gr_time_arithmetic(void);

// All threads pass cache lines round. A virtual machine's cores are near each other at one moment
// and far apart at the next. 0 if there is one thread.
double gr_time_sharing(void);
