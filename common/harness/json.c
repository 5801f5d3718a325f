// JSON strings and numbers.
#include "harness/json.h"

#include "base/text.h"

#include <math.h>

void gr_json_string(FILE *out, const char *text) {
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t length = gr_printable_length(text);
        if (byte == '"' || byte == '\\')
            fprintf(out, "\\%c", byte);
        else if (length)
            fwrite(text, 1, length, out);
        else if (byte < 0x80)
            fprintf(out, "\\u%04x", byte);
        else
            fputs(GR_REPLACEMENT_CHARACTER, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

void gr_json_number(FILE *out, double value) {
    fputs(isfinite(value) ? gr_decimal_of(value, 9).text : "null", out);
}
