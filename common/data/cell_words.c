// Cells that are words: which of them mean the same, and which mean nothing.
#include "data/cells.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static char lower_ascii(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c | ' ' : c);
}

// Writes the next character in lower case, and any kind of space as a plain one. Returns its size.
static size_t fold_character(const char **at, char *folded) {
    mbstate_t state;
    wchar_t wide;
    *folded = lower_ascii(**at);
    if (**at >= ' ' && **at <= '~') {
        ++*at;
        return 1;
    }
    memset(&state, 0, sizeof state);
    size_t size = mbrtowc(&wide, *at, MB_LEN_MAX, &state);
    *at += size > MB_LEN_MAX ? 1 : size;
    if (size > MB_LEN_MAX)
        return 1;
    if (wide > 0xFF00 && wide < 0xFF5F) // ASCII at full width, from East Asian keyboards
        wide -= 0xFF00 - ' ';
    if (wide == 0x2019) // the curly apostrophe
        wide = '\'';
    if (wide == 0xA0 || wide == 0x202F || iswspace((wint_t)wide))
        wide = ' ';
    size = wcrtomb(folded, (wchar_t)towlower((wint_t)wide), &state);
    return size > MB_LEN_MAX ? 1 : size;
}

// What does not fit in a key ends it as a hash, which is FNV-1a.
static gr_key fold_text(const char *text, const char *dropped) {
    gr_key key = {""};
    size_t length = 0;
    unsigned long long rest = 0;
    while (*text) {
        char folded[MB_LEN_MAX];
        size_t size = fold_character(&text, folded);
        if (strchr(dropped, *folded) ||
            (*folded == ' ' && (!length || key.text[length - 1] == ' ')))
            continue;
        bool fits = !rest && length + size < GR_KEY_SIZE - 17;
        for (size_t i = 0; i < size; i++) {
            if (fits)
                key.text[length++] = folded[i];
            else
                rest = (rest ^ (unsigned char)folded[i]) * 0x100000001B3ULL;
        }
    }
    if (rest)
        snprintf(key.text + length, GR_KEY_SIZE - length, "%llx", rest);
    while (!rest && length > 1 && strchr(" .", key.text[length - 1]))
        key.text[--length] = '\0';
    return key;
}

gr_key gr_key_of(const char *cell) {
    gr_number number;
    double value = !gr_parse_number(cell, &number) ? NAN
                   : isnan(number.with_point)      ? number.with_comma
                                                   : number.with_point;
    // Past 15 digits, two numbers could share a double. "1-" is more often a grade than a debt.
    if (!(fabs(value) < 1e15) || *number.unit || cell[strlen(cell) - 1] == '-')
        return fold_text(cell, "");
    gr_key key = {""};
    snprintf(key.text, sizeof key.text, "%.15g", value == 0 ? 0 : value);
    return key;
}

gr_key gr_key_of_name(const char *name) {
    return fold_text(name, " _.-");
}

bool gr_is_one_of(const char *cell, const char *words) {
    char word[24];
    size_t length = 0;
    for (; cell[length] && length < sizeof word - 1; length++)
        word[length] = lower_ascii(cell[length]);
    word[length] = '|';
    for (; !cell[length] && *words; words += strcspn(words, "|") + 1)
        if (*words == *word && strncmp(words, word, length + 1) == 0)
            return !memchr(word, '|', length);
    return false;
}

bool gr_is_gap(const char *cell) {
    return !*cell || ((*cell < '0' || *cell > '9') &&
                      gr_is_one_of(cell, "na|n/a|n.a.|nan|null|?|<na>|\\n|#n/a|#div/0!|#value!|"
                                         "#ref!|#num!|#name?|#null!|"));
}

bool gr_is_gap_among_numbers(const char *cell) {
    return gr_is_gap(cell) || ((*cell < '0' || *cell > '9') &&
                               gr_is_one_of(cell, "none|unknown|missing|nat|-|--|–|—|.|..|"));
}

int gr_truth_of(const char *cell) {
    if (gr_is_one_of(cell, "true|yes|t|y|on|wahr|ja|vrai|oui|verdadero|"))
        return 1;
    return gr_is_one_of(cell, "false|no|f|n|off|falsch|nein|faux|non|falso|") ? 0 : -1;
}

void gr_write_cell(FILE *out, const char *text) {
    gr_number number;
    bool quoted = !*text || strpbrk(text, ",;\"");
    bool formula = *text && text[1] && strchr("=+-@", *text) && !gr_parse_number(text, &number);
    fprintf(out, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '\n')
            fputs("\\n", out);
        else if (*at == '"')
            fputs("\"\"", out);
        else if (*at == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) // the second set of control codes
            fprintf(out, "\\x%02x", *++at);
        else
            fprintf(out, *at < ' ' || *at == 127 ? "\\x%02x" : "%c", *at);
    }
    fputs(quoted ? "\"" : "", out);
}
