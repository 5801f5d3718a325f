// Dates and times: 2024-01-31T14:30Z  31.01.2024  1/31/24 2:30 PM  Wed, 31 Jan 2024  2024-01
#include "data/cells.h"

#include <math.h>
#include <string.h>

enum { MINUTES_A_DAY = 24 * 60 };

typedef struct date_field {
    int value, digits; // a month's name has no digits
} date_field;

// In a text that is in lower case.
static size_t count_letters(const char *text) {
    size_t count = 0;
    while (text[count] >= 'a' && text[count] <= 'z')
        count++;
    return count;
}

// Takes a word that is one of `names`, or at least its first three letters. Returns its place from
// 1, or 0.
static int take_name(const char **at, const char *names) {
    size_t length = count_letters(*at);
    for (int place = 1; length >= 3 && *names; place++, names += count_letters(names) + 1) {
        if (strncmp(*at, names, length) == 0) {
            *at += length;
            return place;
        }
    }
    return 0;
}

static bool take_word(const char **at, const char *word) {
    const char *next = *at + (**at == ' ');
    bool found = count_letters(next) == strlen(word) && strncmp(next, word, strlen(word)) == 0;
    *at = found ? next + strlen(word) : *at;
    return found;
}

static date_field take_digits(const char **at, int most) {
    date_field field = {0, 0};
    for (; field.digits < most && **at >= '0' && **at <= '9'; field.digits++)
        field.value = 10 * field.value + (*(*at)++ - '0');
    return field;
}

// The year is counted from March, which puts a leap day at its end.
static double days_since_1970(date_field year, int month, int day) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int y = year.value + (year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900);
    bool leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    if ((year.digits != 2 && year.digits != 4) || y < 1000 || month < 1 || month > 12 || day < 1 ||
        day > lengths[month - 1] + (month == 2 && leap))
        return NAN;
    y -= month < 3;
    int days = 365 * y + y / 4 - y / 100 + y / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day;
    return days - 719469;
}

static gr_date certain(double days) {
    return (gr_date){days, days};
}

// `mark` is what followed the first field.
static gr_date date_of_fields(const date_field *f, int count, char mark) {
    if (count == 1 && f[0].digits == 8)
        return certain(days_since_1970((date_field){f[0].value / 10000, 4}, f[0].value / 100 % 100,
                                       f[0].value % 100));
    if (count == 2 && f[0].digits == 4 && mark != '.' && f[1].digits != 1)
        return certain(days_since_1970(f[0], f[1].value, 1));
    if (count == 2 && f[1].digits == 4 && (mark != '.' || !f[0].digits))
        return certain(days_since_1970(f[1], f[0].value, 1));
    if (count < 3 || !f[2].digits || (!f[0].digits && !f[1].digits))
        return certain(NAN);
    if (f[0].digits == 4)
        return certain(days_since_1970(f[0], f[1].value, f[2].value));
    gr_date date = {days_since_1970(f[2], f[1].value, f[0].value),
                    days_since_1970(f[2], f[0].value, f[1].value)};
    if (!f[0].digits || !f[1].digits)
        return certain(f[0].digits ? date.day_first : date.month_first);
    // 24-01-31 may start with its year, and 1.2.10 is a version.
    if (f[2].digits == 2 && mark != '/' && (mark != '.' || f[0].digits + f[1].digits < 4))
        return certain(NAN);
    if (mark == '.' && !isnan(date.day_first))
        return certain(date.day_first);
    return date;
}

static bool starts_time(const char *text) {
    return text[strspn(text, "0123456789")] == ':';
}

static gr_date take_date(const char **at) {
    date_field fields[3] = {{0, 0}};
    int count = 0;
    char mark = '\0';
    if (take_name(at, "monday tuesday wednesday thursday friday saturday sunday "))
        *at += strspn(*at, "., ");
    for (; count < 3 && **at && !starts_time(*at); count++) {
        fields[count] = take_digits(at, 8);
        if (fields[count].digits)
            (void)(take_word(at, "st") || take_word(at, "nd") || take_word(at, "rd") ||
                   take_word(at, "th"));
        else
            fields[count].value = take_name(at, "january february march april may june july august "
                                                "september october november december ");
        if (!fields[count].digits && !fields[count].value)
            return certain(NAN);
        if (count == 0)
            mark = **at;
        *at += strspn(*at, "-/., ");
    }
    if (take_word(at, "t") || take_word(at, "at"))
        *at += **at == ' ';
    return date_of_fields(fields, count, mark);
}

// In minutes east of Greenwich.
static double take_zone(const char **at) {
    (void)(take_word(at, "z") || take_word(at, "utc") || take_word(at, "gmt"));
    *at += **at == ' ';
    if (**at != '+' && **at != '-')
        return 0;
    int sign = *(*at)++ == '-' ? -1 : 1;
    date_field hours = take_digits(at, 2);
    *at += **at == ':';
    int minutes = 60 * hours.value + take_digits(at, 2).value;
    return hours.digits && hours.value < 24 ? (double)(sign * minutes) : NAN;
}

// As a part of a day.
static double take_time(const char **at) {
    if (!starts_time(*at))
        return NAN;
    date_field hour = take_digits(at, 2), second = {0, 2};
    *at += **at == ':';
    date_field minute = take_digits(at, 2), fraction = {0, 0};
    if (**at == ':') {
        ++*at;
        second = take_digits(at, 2);
        *at += **at == '.' || **at == ',';
        fraction = take_digits(at, 9);
    }
    bool morning = take_word(at, "am"), afternoon = take_word(at, "pm");
    if (!hour.digits || hour.value > (morning || afternoon ? 12 : 24) || minute.digits != 2 ||
        minute.value > 59 || second.digits != 2 || second.value > 60)
        return NAN;
    if (morning || afternoon)
        hour.value = hour.value % 12 + 12 * afternoon;
    double seconds = fraction.value;
    while (fraction.digits-- > 0)
        seconds /= 10;
    seconds += second.value;
    return (60 * hour.value + minute.value - take_zone(at) + seconds / 60) / MINUTES_A_DAY;
}

bool gr_parse_date(const char *cell, gr_date *date) {
    *date = certain(NAN);
    if (strlen(cell) > GR_LONGEST_VALUE || !strpbrk(cell, "0123456789"))
        return false;
    gr_key folded = gr_key_of(cell);
    const char *at = folded.text;
    gr_date day = starts_time(at) ? certain(0) : take_date(&at);
    double time = *at ? take_time(&at) : 0;
    if (!*at)
        *date = (gr_date){day.day_first + time, day.month_first + time};
    return !isnan(date->day_first) || !isnan(date->month_first);
}
