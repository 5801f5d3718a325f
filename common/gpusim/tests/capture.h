// Collects what is printed on standard error.
#pragma once

void capture_begin(void);
const char *capture_end(void); // valid until the next call
