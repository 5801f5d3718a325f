// Writes JSON values, so that the harness needs no library for its reports.
#pragma once

#include <stdio.h>

// Any bytes give a valid string: those that are not UTF-8 become U+FFFD. NULL gives null.
void gr_json_string(FILE *out, const char *text);

// Nine digits, which is all that a float holds. NaN and the infinities give null.
void gr_json_number(FILE *out, double value);
