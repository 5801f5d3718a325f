// PTX text as tokens, and the numbers among them.
#include "base/text.h"
#include "engine/load/loader.h"

enum { LONGEST_TOKEN = 1 << 20 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool in_name(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

static const char *skip_blanks(sim_loader *loader, const char *at) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            loader->line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            if (!end)
                sim_refuse(loader, SIM_BAD_PTX, loader->line, "a comment never ends");
            for (; at < end + 2; at++)
                loader->line += *at == '\n';
        } else {
            return at;
        }
    }
}

static const char *end_of_word(const char *at) {
    while (in_name(*at))
        at++;
    return at;
}

static const char *end_of_number(const char *start) {
    const char *at = end_of_word(start);
    if (*at == '.')
        at = end_of_word(at + 1);
    bool decimal = !strchr("xXfFdD", start[1]);
    if (decimal && (at[-1] | 32) == 'e' && (*at == '-' || *at == '+'))
        at = end_of_word(at + 1);
    return at;
}

static const char *end_of_string(sim_loader *loader, const char *at) {
    for (; *at != '"'; at++) {
        at += at[0] == '\\' && at[1];
        if (!*at || *at == '\n')
            sim_refuse(loader, SIM_BAD_PTX, loader->line, "a string never ends");
    }
    return at;
}

sim_token sim_advance(sim_loader *loader) {
    const char *start = skip_blanks(loader, loader->cursor), *end = start + 1;
    int kind = (unsigned char)*start;
    if (!*start) {
        kind = SIM_END;
        end = start;
    } else if (is_digit(*start)) {
        kind = SIM_NUMBER;
        end = end_of_number(start);
    } else if (in_name(*start) || *start == '%') {
        kind = SIM_NAME;
        end = end_of_word(start + 1);
    } else if (*start == '.' && in_name(start[1])) {
        kind = SIM_DOTTED;
        end = end_of_word(++start);
        while (end[0] == ':' && end[1] == ':')
            end = end_of_word(end + 2);
    } else if (*start == '"') {
        kind = SIM_STRING;
        end = end_of_string(loader, ++start);
    } else if (kind < ' ' || kind > '~') {
        sim_refuse(loader, SIM_BAD_PTX, loader->line, "the byte 0x%02x is not PTX text", kind);
    }
    if (end - start > LONGEST_TOKEN)
        sim_refuse(loader, SIM_BAD_PTX, loader->line, "a word is too long");
    sim_token taken = loader->token;
    loader->token = (sim_token){kind, {start, (int)(end - start)}, loader->line};
    loader->cursor = end + (kind == SIM_STRING);
    return taken;
}

bool sim_accept(sim_loader *loader, int kind) {
    if (loader->token.kind != kind)
        return false;
    sim_advance(loader);
    return true;
}

bool sim_accept_dotted(sim_loader *loader, const char *word) {
    return loader->token.kind == SIM_DOTTED && sim_is(loader->token.text, word) &&
           sim_accept(loader, SIM_DOTTED);
}

void sim_unexpected(sim_loader *loader, const char *what) {
    const sim_token *token = &loader->token;
    if (token->kind == SIM_END)
        sim_bad_ptx(loader, "expected %s, but the text ends", what);
    sim_bad_ptx(loader, "expected %s, not `%s%.*s`", what, token->kind == SIM_DOTTED ? "." : "",
                token->text.length, token->text.start);
}

sim_token sim_expect(sim_loader *loader, int kind, const char *what) {
    if (loader->token.kind != kind)
        sim_unexpected(loader, what);
    return sim_advance(loader);
}

int sim_word_index(sim_text text, const char *words) {
    for (int index = 0; *words; index++) {
        int length = 0;
        while (words[length] && words[length] != ' ')
            length++;
        if (length == text.length && memcmp(words, text.start, (size_t)length) == 0)
            return index;
        words += length + (words[length] == ' ');
    }
    return -1;
}

sim_type sim_type_named(sim_text text) {
    for (int type = SIM_PRED; type < SIM_TYPE_COUNT; type++)
        if (sim_is(text, sim_types[type].name))
            return (sim_type)type;
    return SIM_NO_TYPE;
}

static bool parse_digits(const char *at, const char *end, unsigned base, uint64_t *value) {
    *value = 0;
    if (at == end)
        return false;
    for (; at < end; at++) {
        unsigned digit = is_digit(*at) ? (unsigned)(*at - '0') : (unsigned)((*at | 32) - 'a') + 10;
        if (*at == '.' || *at == '$' || *at == '+' || *at == '-' || digit >= base ||
            __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return true;
}

static bool parse_number(sim_text text, sim_term *term) {
    const char *at = text.start, *end = at + text.length;
    int prefix = text.length > 2 && at[0] == '0' ? at[1] | 32 : 0;
    if (prefix == 'f' || prefix == 'd') {
        term->kind = prefix == 'f' ? SIM_TERM_F32 : SIM_TERM_F64;
        return text.length == (prefix == 'f' ? 10 : 18) &&
               parse_digits(at + 2, end, 16, &term->value);
    }
    end -= end[-1] == 'U';
    if (prefix == 'x' || prefix == 'b')
        return parse_digits(at + 2, end, prefix == 'x' ? 16 : 2, &term->value);
    if (strspn(at, "0123456789") >= (size_t)(end - at))
        return parse_digits(at, end, at[0] == '0' ? 8 : 10, &term->value);

    char copy[64] = "";
    double number;
    if (text.length >= (int)sizeof copy ||
        !gr_parse_decimal(memcpy(copy, at, (size_t)text.length), &number))
        return false;
    term->kind = SIM_TERM_F64;
    term->value = sim_from_f64(number);
    return true;
}

sim_term sim_read_number(sim_loader *loader) {
    bool negative = sim_accept(loader, '-'), inverted = sim_accept(loader, '~');
    sim_token token = sim_expect(loader, SIM_NUMBER, "a number");
    sim_term term = {.kind = SIM_TERM_INTEGER, .name = token.text};
    if (!parse_number(token.text, &term))
        sim_refuse(loader, SIM_BAD_PTX, token.line, "`%.*s` is not a number", token.text.length,
                   token.text.start);
    if (inverted)
        term.value = ~term.value;
    if (negative && term.kind == SIM_TERM_INTEGER)
        term.value = 0 - term.value;
    else if (negative)
        term.value ^= UINT64_C(1) << (term.kind == SIM_TERM_F32 ? 31 : 63);
    return term;
}

uint32_t sim_read_count(sim_loader *loader) {
    int line = loader->token.line;
    sim_term number = sim_read_number(loader);
    if (number.kind != SIM_TERM_INTEGER || number.value > INT32_MAX)
        sim_refuse(loader, SIM_BAD_PTX, line, "expected a whole number from 0 to %d", INT32_MAX);
    return (uint32_t)number.value;
}

uint64_t sim_read_addend(sim_loader *loader) {
    uint64_t sum = 0;
    while (sim_accept(loader, '+') || loader->token.kind == '-') {
        uint64_t product = sim_read_number(loader).value;
        while (sim_accept(loader, '*'))
            product *= sim_read_number(loader).value;
        sum += product;
    }
    return sum;
}

uint64_t sim_number_as(const sim_term *number, sim_type type) {
    if (type == SIM_PRED)
        return number->value != 0;
    if (number->kind == SIM_TERM_F64 && (type == SIM_F32 || type == SIM_B32))
        return sim_from_f32((float)sim_f64(number->value));
    if (number->kind == SIM_TERM_F32 && type == SIM_F64)
        return sim_from_f64(sim_f32(number->value));
    return number->value;
}
