// The functions behind a kernel's printf and assert.
#include "engine/families/families.h"
#include "engine/run/memory.h"

#include <stdio.h>

// One thread's walk through generic memory. After a fault it reads zeros.
typedef struct reader {
    sim_warp *warp;
    int lane;
    uint64_t address;
} reader;

static bool has_failed(const reader *r) {
    return r->warp->fault->kind != SIM_NO_FAULT;
}

static uint64_t read_next(reader *r, uint32_t size) {
    uint64_t addresses[SIM_WARP_SIZE] = {0}, value = 0;
    char *host[SIM_WARP_SIZE];
    addresses[r->lane] = (r->address + size - 1) / size * size;
    r->address = addresses[r->lane] + size;
    sim_access access = {SIM_READ, .size = size, .lanes = 1U << r->lane, .addresses = addresses};
    if (!has_failed(r) && sim_locate(r->warp, SIM_GENERIC, access, host))
        memcpy(&value, host[r->lane], size);
    return value;
}

static char next_char(reader *r) {
    return (char)read_next(r, 1);
}

static void read_string(reader r, char *text, size_t size) {
    size_t length = 0;
    while (length + 1 < size && (text[length] = next_char(&r)))
        length++;
    text[length] = '\0';
}

typedef struct conversion {
    char flags[8];
    int width, precision; // a precision below 0 is none
    int bits;
    char letter;
} conversion;

enum { WIDEST_FIELD = 1 << 16 };

// Digits, or a star that takes an argument. `*c` is the current character of the format.
static int read_field(reader *format, reader *values, char *c) {
    int number = 0;
    if (*c == '*') {
        *c = next_char(format);
        return (int32_t)read_next(values, 4) % WIDEST_FIELD;
    }
    for (; *c >= '0' && *c <= '9'; *c = next_char(format))
        number = (10 * number + *c - '0') % WIDEST_FIELD;
    return number;
}

static conversion read_conversion(reader *format, reader *values) {
    conversion spec = {.precision = -1, .bits = 32};
    char c = next_char(format);
    for (; c && strchr("-+ #0", c); c = next_char(format))
        if (!strchr(spec.flags, c))
            spec.flags[strlen(spec.flags)] = c;
    spec.width = read_field(format, values, &c);
    if (c == '.') {
        c = next_char(format);
        spec.precision = read_field(format, values, &c);
    }
    for (; c && strchr("hlzjt", c); c = next_char(format))
        spec.bits = c != 'h' ? 64 : spec.bits == 32 ? 16 : 8;
    spec.letter = c;
    return spec;
}

static void print_string(const conversion *spec, reader text) {
    if (!text.address) {
        printf("%*s", spec->width, "(null)");
        return;
    }
    int length = 0, width = spec->width < 0 ? -spec->width : spec->width;
    for (reader scan = text; length != spec->precision && next_char(&scan);)
        length++;
    int padding = width > length ? width - length : 0;
    bool left = spec->width < 0 || strchr(spec->flags, '-');
    printf("%*s", left ? 0 : padding, "");
    for (int i = 0; i < length; i++)
        putchar(next_char(&text));
    printf("%*s", left ? padding : 0, "");
}

// Returns whether the conversion took an argument.
static bool print_conversion(const conversion *spec, reader *values) {
    char format[24], letter = spec->letter;
    if (strchr("diouxX", letter)) {
        uint64_t value = read_next(values, spec->bits == 64 ? 8 : 4) & sim_low_bits(spec->bits);
        uint64_t sign = letter == 'd' || letter == 'i' ? UINT64_C(1) << (spec->bits - 1) : 0;
        snprintf(format, sizeof format, "%%%s*.*ll%c", spec->flags, letter);
        printf(format, spec->width, spec->precision, (unsigned long long)((value ^ sign) - sign));
    } else if (strchr("aAeEfFgG", letter)) {
        snprintf(format, sizeof format, "%%%s*.*%c", spec->flags, letter);
        printf(format, spec->width, spec->precision, sim_f64(read_next(values, 8)));
    } else if (letter == 'c') {
        snprintf(format, sizeof format, "%%%s*c", spec->flags);
        printf(format, spec->width, (int)read_next(values, 4));
    } else if (letter == 'p') {
        unsigned long long address = read_next(values, 8);
        snprintf(format, sizeof format, address ? "0x%llx" : "(nil)", address);
        printf(strchr(spec->flags, '-') ? "%-*s" : "%*s", spec->width, format);
    } else if (letter == 's') {
        print_string(spec, (reader){values->warp, values->lane, read_next(values, 8)});
    } else {
        printf(letter == '%' ? "%c" : "%%%c", letter);
        return false;
    }
    return true;
}

// vprintf(format, values) returns how many values it took.
static bool print(sim_warp *warp, int lane, const uint64_t *arguments, uint64_t *result) {
    reader format = {warp, lane, arguments[0]}, values = {warp, lane, arguments[1]};
    if (!format.address) {
        *result = UINT64_MAX;
        return true;
    }
    for (char c = next_char(&format); c; c = next_char(&format)) {
        if (c != '%') {
            putchar(c);
            continue;
        }
        conversion spec = read_conversion(&format, &values);
        if (!spec.letter)
            break;
        *result += print_conversion(&spec, &values);
    }
    fflush(stdout);
    return !has_failed(&format);
}

// __assertfail(condition, file, line, function, size of a character)
static bool fail_assertion(sim_warp *warp, int lane, const uint64_t *arguments, uint64_t *result) {
    char condition[160], file[160];
    *result = 0;
    read_string((reader){warp, lane, arguments[0]}, condition, sizeof condition);
    read_string((reader){warp, lane, arguments[1]}, file, sizeof file);
    return sim_fail(warp->fault, SIM_ASSERT, lane, "the assertion `%s` failed at %s:%u", condition,
                    file, (uint32_t)arguments[2]);
}

sim_builtin *sim_find_builtin(const char *name) {
    if (strcmp(name, "vprintf") == 0)
        return print;
    return strcmp(name, "__assertfail") == 0 ? fail_assertion : NULL;
}
