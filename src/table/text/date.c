#include "table/text/date.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { DAY = 86400 };

struct moment {
    int year, month, day, hour, minute, second;
    double fraction; /* of a second */
    long zone;       /* seconds east of UTC */
    int days_after;
};

/* Not timegm(), which takes a process-wide lock and turns 30 February into March. */
static bool count_days(const struct moment *m, double *days) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    bool leap = m->year % 4 == 0 && (m->year % 100 != 0 || m->year % 400 == 0);
    bool midnight = m->hour == 24 && m->minute == 0 && m->second == 0;
    if (m->year < 0 || m->year > 9999 || m->month < 1 || m->month > 12 || m->day < 1 ||
        m->day > before[m->month] - before[m->month - 1] + (leap && m->month == 2) ||
        (m->hour > 23 && !midnight) || m->minute > 59 || m->second > 60)
        return false;
    int64_t years = m->year, leap_days = (years + 3) / 4 - (years + 99) / 100 + (years + 399) / 400;
    int64_t day = 365 * years + leap_days + before[m->month - 1] + (leap && m->month > 2) + m->day +
                  m->days_after - 719529;
    int64_t seconds = day * DAY + m->hour * 3600 + m->minute * 60 + m->second - m->zone;
    *days = ((double)seconds + m->fraction) / DAY;
    return true;
}

/* Each take_ function moves `at` past what it reads, and when it fails may leave it anywhere. */
static bool take_number(const char **at, int least, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && isdigit((unsigned char)**at); count++)
        *value = 10 * *value + (*(*at)++ - '0');
    return count >= least;
}

static bool take_char(const char **at, char c) {
    return **at == c && (*at += 1);
}

static bool take_word(const char **at, const char *word) {
    return strncasecmp(*at, word, strlen(word)) == 0 && (*at += strlen(word));
}

static bool take_gap(const char **at) {
    *at += strspn(*at, " ,-./");
    return true;
}

static bool take_month_name(const char **at, int *month) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t length = 0;
    while (isalpha((unsigned char)(*at)[length]))
        length++;
    for (*month = 1; length >= 3 && *month <= 12; ++*month) {
        if (strncasecmp(*at, names[*month - 1], length) == 0)
            return (*at += length) && take_gap(at);
    }
    return false;
}

bool starts_with_month(const char *text) {
    int month;
    return take_month_name(&text, &month);
}

static bool take_quarter(const char **at, struct moment *m) {
    int quarter = 0;
    bool ok = take_word(at, "q") && take_number(at, 1, 1, &quarter);
    m->month = 3 * quarter - 2;
    return ok;
}

/* ISO 8601's week, and its day if there is one. Week 1 is the one with 4 January, and starts on Monday. */
static bool take_week(const char **at, struct moment *m) {
    int week, weekday = 1;
    double fourth, next_fourth;
    if (!take_number(at, 2, 2, &week) || (take_char(at, '-') && !take_number(at, 1, 1, &weekday)) ||
        !count_days(&(struct moment){.year = m->year, .month = 1, .day = 4}, &fourth) ||
        !count_days(&(struct moment){.year = m->year + 1, .month = 1, .day = 4}, &next_fourth))
        return false;
    int since_monday = (int)(((int64_t)fourth % 7 + 10) % 7); /* Day 0 was a Thursday. */
    m->month = 1;
    m->day = 4;
    m->days_after = 7 * (week - 1) + weekday - 1 - since_monday;
    return week >= 1 && weekday >= 1 && weekday <= 7 && fourth + 7 * week - since_monday <= next_fourth;
}

/* After a year: Q1, M01, W05 or Jan, with a dash, a colon or a space before it, or none. */
static bool take_period(const char **at, struct moment *m) {
    const char *named = *at += strchr("-: ", **at) != NULL;
    if (take_month_name(&named, &m->month))
        return !*(*at = named) || take_number(at, 1, 2, &m->day);
    if (take_word(at, "w"))
        return take_week(at, m);
    return take_word(at, "m") ? take_number(at, 1, 2, &m->month) : take_quarter(at, m);
}

/* 2024-01-31, 2024/1/31, 2024.01.31, 2024-01, 2024-Jan-31, and 20240131 before a time. */
static bool take_year_first(const char **at, struct moment *m) {
    take_number(at, 4, 4, &m->year);
    char mark = **at;
    if (isdigit((unsigned char)mark))
        return take_number(at, 2, 2, &m->month) && take_number(at, 2, 2, &m->day) && **at == 'T';
    if (isalpha((unsigned char)mark) || (mark && strchr("-: ", mark) && isalpha((unsigned char)(*at)[1])))
        return take_period(at, m);
    if (!mark || !strchr("-/.", mark))
        return false;
    ++*at;
    if (take_month_name(at, &m->month))
        return !**at || take_number(at, 1, 2, &m->day);
    if (mark != '.' && strlen(*at) == 2)
        return take_number(at, 2, 2, &m->month);
    return take_number(at, 1, 2, &m->month) && take_char(at, mark) && take_number(at, 1, 2, &m->day);
}

/* 31 Jan 2024, 31-Jan-2024, 31/01/2024, 1/31/2024 and 01/2024. */
static bool take_number_first(const char **at, enum date_order order, struct moment *m) {
    int first, second;
    take_number(at, 1, 2, &first);
    const char *named = *at;
    if (take_gap(&named) && take_month_name(&named, &m->month)) {
        *at = named;
        m->day = first;
        return take_number(at, 4, 4, &m->year);
    }
    char mark = *(*at)++;
    if (!mark || !strchr("-/.", mark))
        return false;
    if (mark != '.' && strlen(*at) == 4) {
        m->month = first;
        return take_number(at, 4, 4, &m->year);
    }
    if (order == DATE_PLAIN || !take_number(at, 1, 2, &second))
        return false;
    m->day = order == DATE_DAY_FIRST ? first : second;
    m->month = order == DATE_DAY_FIRST ? second : first;
    return take_char(at, mark) && take_number(at, 4, 4, &m->year);
}

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (isdigit((unsigned char)text[count]))
        count++;
    return count;
}

static bool take_day(const char **at, enum date_order order, struct moment *m) {
    size_t digits = count_digits(*at);
    if (digits > 0)
        return digits >= 4 ? take_year_first(at, m) : take_number_first(at, order, m);
    if (**at == 'Q')
        return take_quarter(at, m) && take_gap(at) && take_number(at, 4, 4, &m->year);
    if (!take_month_name(at, &m->month))
        return false;
    if (count_digits(*at) <= 2 && !(take_number(at, 1, 2, &m->day) && take_gap(at)))
        return false;
    return take_number(at, 4, 4, &m->year);
}

/* Only after ISO's T may the colons or the minutes be left out; after a space, digits may be another column.
 */
static bool take_clock(const char **at, bool iso, struct moment *m) {
    bool packed = iso && count_digits(*at) >= 4;
    if (!take_number(at, 1, 2, &m->hour))
        return false;
    if (!packed && !take_char(at, ':'))
        return iso || strncasecmp(*at, " am", 3) == 0 || strncasecmp(*at, " pm", 3) == 0;
    if (!take_number(at, 2, 2, &m->minute))
        return false;
    if (packed ? count_digits(*at) == 0 : !take_char(at, ':'))
        return true;
    if (!take_number(at, 2, 2, &m->second))
        return false;
    if (!take_char(at, '.') && !take_char(at, ','))
        return true;
    int nanoseconds;
    const char *start = *at;
    bool ok = take_number(at, 1, 9, &nanoseconds);
    m->fraction = nanoseconds / pow(10, (double)(*at - start));
    *at += count_digits(*at);
    return ok;
}

static bool take_half_day(const char **at, struct moment *m) {
    take_char(at, ' ');
    bool afternoon = take_word(at, "pm");
    if (!afternoon && !take_word(at, "am"))
        return true;
    bool ok = m->hour >= 1 && m->hour <= 12;
    m->hour = m->hour % 12 + (afternoon ? 12 : 0);
    take_char(at, ' ');
    return ok;
}

static bool take_zone(const char **at, struct moment *m) {
    if (take_word(at, "z"))
        return true;
    (void)(take_word(at, "utc") || take_word(at, "gmt"));
    int sign = take_char(at, '-') ? -1 : take_char(at, '+'), hours, minutes = 0;
    if (sign == 0)
        return true;
    if (!take_number(at, 1, 2, &hours) || ((take_char(at, ':') || **at) && !take_number(at, 2, 2, &minutes)))
        return false;
    m->zone = sign * (hours * 3600L + minutes * 60L);
    return hours < 24 && minutes < 60;
}

static bool take_time(const char **at, struct moment *m) {
    size_t gap = strspn(*at, ", ");
    *at += gap;
    return (gap > 0 || take_word(at, "t")) && take_clock(at, gap == 0, m) && take_half_day(at, m) &&
           take_zone(at, m);
}

bool date_read(const char *text, enum date_order order, double *days) {
    struct moment m = {.day = 1};
    return take_day(&text, order, &m) && (!*text || take_time(&text, &m)) && !*text && count_days(&m, days);
}

bool date_read_as(const char *text, const char *format, double *days) {
    struct tm tm = {.tm_year = 70, .tm_mday = 1};
    const char *end = strptime(text, format, &tm);
    /* %Y takes 24 for the year 24, which is never what a date that short means. */
    if (!end || *end || tm.tm_year > 9999 || tm.tm_year < 100 - 1900)
        return false;
    struct moment m = {.year = tm.tm_year + 1900,
                       .month = tm.tm_mon + 1,
                       .day = tm.tm_mday,
                       .hour = tm.tm_hour,
                       .minute = tm.tm_min,
                       .second = tm.tm_sec,
                       .zone = tm.tm_gmtoff};
    return count_days(&m, days);
}

/* Whether the format has one of these conversions. */
static bool converts(const char *format, const char *letters) {
    for (const char *at = format; (at = strchr(at, '%')); at += *at != '\0') {
        at += 1 + strspn(at + 1, "_-0^#123456789EO");
        if (*at && strchr(letters, *at))
            return true;
    }
    return false;
}

const char *date_format_fault(const char *format) {
    if (converts(format, "VGg") ||
        (converts(format, "UW") && !(converts(format, "uwaA") && converts(format, "Yy"))))
        return "a week that strptime would ignore; write weeks like 2024-W05, which needs no date_format";
    if (converts(format, "Z"))
        return "%Z, whose zone strptime would ignore; write the zone's letters in its place, such as UTC, or "
               "use offsets and %z";
    if (converts(format, "pP") != converts(format, "Il"))
        return "only one of %I and %p, so the afternoon would be read as the morning; use both, or %H alone";
    return NULL;
}

bool time_read(const char *text, double *hours) {
    struct moment m = {0};
    size_t digits = count_digits(text);
    if (digits == 0 || text[digits] != ':' || !take_clock(&text, false, &m) || !take_half_day(&text, &m) ||
        *text)
        return false;
    *hours = m.hour + (m.minute * 60 + m.second + m.fraction) / 3600;
    return m.minute < 60 && m.second <= 60;
}

size_t time_write(double hours, char text[DATE_TEXT_SIZE]) {
    if (!(hours >= 0 && hours < 100))
        return 0;
    long ticks = lround(hours * 3600e3);
    int length = snprintf(text, DATE_TEXT_SIZE, "%02ld:%02ld:%02ld.%03ld", ticks / 3600000,
                          ticks / 60000 % 60, ticks / 1000 % 60, ticks % 1000);
    length -= ticks % 1000 ? 0 : (int)strlen(".000");
    text[length] = '\0';
    return (size_t)length;
}

bool date_from_digits(double number, double *days) {
    if (number >= 180001 && number <= 220012 && number == floor(number))
        number = 100 * number + 1;
    if (!(number >= 1e7 && number < 3e13) || number != floor(number))
        return false;
    int64_t n = (int64_t)number * (number < 1e8 ? 1000000 : number < 1e12 ? 100 : 1);
    struct moment m = {.year = (int)(n / 10000000000),
                       .month = (int)(n / 100000000 % 100),
                       .day = (int)(n / 1000000 % 100),
                       .hour = (int)(n / 10000 % 100),
                       .minute = (int)(n / 100 % 100),
                       .second = (int)(n % 100)};
    return m.year >= 1000 && m.year < 3000 && count_days(&m, days);
}

size_t date_write(double days, char text[DATE_TEXT_SIZE]) {
    if (!(days >= -719528 && days < 2932896.999))
        return 0;
    int64_t ticks = llround(days * DAY * 1000), milliseconds = (ticks % 1000 + 1000) % 1000;
    time_t seconds = (ticks - milliseconds) / 1000;
    struct tm tm;
    gmtime_r(&seconds, &tm);
    const int parts[] = {(tm.tm_year + 1900) / 100,
                         (tm.tm_year + 1900) % 100,
                         tm.tm_mon + 1,
                         tm.tm_mday,
                         tm.tm_hour,
                         tm.tm_min,
                         tm.tm_sec,
                         (int)milliseconds / 10};
    static const int places[] = {0, 2, 5, 8, 11, 14, 17, 20};
    memcpy(text, "0000-00-00T00:00:00.000", 24);
    for (size_t i = 0; i < 8; i++) {
        text[places[i]] += parts[i] / 10;
        text[places[i] + 1] += parts[i] % 10;
    }
    text[22] += milliseconds % 10;
    size_t length = milliseconds ? 23 : seconds % DAY ? 19 : 10;
    if (length > 10)
        text[length++] = 'Z';
    text[length] = '\0';
    return length;
}
