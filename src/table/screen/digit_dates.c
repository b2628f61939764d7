/* Dates that are written as numbers: 19580329, 195803, and a spreadsheet's serials. */
#include "table/screen/numbers.h"

#include "table/text/date.h"
#include "table/text/names.h"

#include <math.h>

/* Excel's serial for 1970-01-01, and those of about 1927 and 2119. */
enum { SERIAL_OF_1970 = 25569, LOW_SERIAL = 10000, HIGH_SERIAL = 80000 };

/* The first row that is not a date such as 19580329, or the count. */
static size_t first_not_digit_date(const struct numbers *c) {
    size_t row = 0;
    for (double days;
         row < c->count && (isnan(*number_at(c, row)) || date_from_digits(*number_at(c, row), &days));)
        row++;
    return row;
}

static bool convert(const struct numbers *c, bool serials) {
    struct matrix *x = &c->rows->parts[PART_X];
    for (size_t i = 0; i < c->count; i++) {
        if (serials)
            *number_at(c, i) -= SERIAL_OF_1970;
        else
            date_from_digits(*number_at(c, i), number_at(c, i));
    }
    return matrix_mark(x, &x->dates, c->index, c->reading->err);
}

static bool fail_two_readings(const struct numbers *c, const char *reading, const char *format) {
    return fail(c->reading->err, ERROR_INVALID, "ambiguous_date", "date_format",
                "%s holds numbers such as %.15g, which could be %s or plain numbers. For dates add "
                "date_format=%s; for numbers, date_format=none",
                rows_column(c->rows, PART_X, c->index).text, c->range.low, reading, format);
}

static const char *format_of_digits(double number) {
    return number < 1e6 ? "%Y%m" : number < 1e8 ? "%Y%m%d" : number < 1e12 ? "%Y%m%d%H%M" : "%Y%m%d%H%M%S";
}

bool find_digit_dates(const struct numbers *c) {
    const struct reading *r = c->reading;
    const char *name = rows_name(c->rows, PART_X, c->index);
    struct range all = c->range;
    bool in_serial_range = all.low >= LOW_SERIAL && all.high <= HIGH_SERIAL;
    if (r->serial_dates &&
        (name_says_date(name) || c->step == 1 || (in_serial_range && name_says_time(name))))
        return convert(c, true);
    size_t bad = first_not_digit_date(c);
    if (bad == c->count &&
        (name_says_time(name) || (r->date_format && strncmp(r->date_format, "%Y%m", 4) == 0)))
        return convert(c, false);
    if (bad == c->count)
        return all.low == all.high || r->date_format || r->serial_dates ||
               fail_two_readings(c, "dates", format_of_digits(all.low));
    if (!name_says_date(name))
        return true;
    if (in_serial_range && !r->date_format)
        return fail_two_readings(c, "a spreadsheet's serials", "excel");
    return all.high < 100000 || all.high >= 3e7 || all.high != floor(all.high) ||
           fail(r->err, ERROR_INVALID, "invalid_date", "date_format",
                "%s is %.15g, which is no date like 19580329. Correct it, or add the dates' date_format, or "
                "for plain numbers date_format=none",
                number_place(c, bad).text, *number_at(c, bad));
}

/* JSON and .npy may give days as numbers. In a text table they are as likely years or a spreadsheet's
 * serials. */
bool match_digit_dates(const struct numbers *c) {
    const struct reading *r = c->reading;
    size_t bad = first_not_digit_date(c);
    if (bad == c->count || r->serial_dates)
        return convert(c, bad < c->count);
    return r->plain_numbers || (r->format != BODY_TEXT && c->range.high < 1e7) ||
           fail(r->err, ERROR_INVALID, "invalid_date", "x",
                "%s is %.15g, but the model has dates there. Write dates such as 2024-01-31, or add "
                "date_format=none if these are days since 1970-01-01",
                number_place(c, bad).text, *number_at(c, bad));
}
