// The clock that every measurement uses.
#pragma once

// Seconds from some fixed moment. It never steps back.
double gr_seconds(void);
