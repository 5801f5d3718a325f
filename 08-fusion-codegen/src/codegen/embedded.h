// The files that generated source may include. CMake writes the table.
#pragma once

typedef struct gr_embedded_file {
    const char *name; // as in an #include; NULL after the last
    const unsigned char *text;
} gr_embedded_file;

extern const gr_embedded_file gr_embedded_files[];
