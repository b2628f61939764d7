#include "table/dates.h"

#include "table/cell.h"
#include "table/text/date.h"

#include <math.h>

/* A format such as %d/%m/%Y also settles the spellings that it does not match, such as 01.02.2024 06:30. */
static enum date_order order_of(const char *format) {
    char first = 0, second = 0;
    if (format && sscanf(format, "%%%c%*c%%%c", &first, &second) != 2)
        return DATE_PLAIN;
    return first == 'd' && second == 'm'   ? DATE_DAY_FIRST
           : first == 'm' && second == 'd' ? DATE_MONTH_FIRST
                                           : DATE_PLAIN;
}

/* The model keeps one order for later tables. */
static bool keep_order(const struct column *c, size_t row, const char *format) {
    char **kept = &c->rows->columns.date_format;
    if (!*kept)
        return (*kept = strdup(format)) || fail_memory(c->reading->err);
    return strcmp(*kept, format) == 0 || fail(c->reading->err, ERROR_INVALID, "ambiguous_date", "date_format",
                                              "%s, but another column has day and month the other way round; "
                                              "write all dates like 2024-01-31",
                                              column_holding(c, row).text);
}

/* The first date that can be read only one way settles the column. */
static bool find_order(const struct column *c, enum date_order *order) {
    size_t doubt = SIZE_MAX;
    for (size_t row = 0; row < c->sheet->data.count; row++) {
        const char *cell = column_cell(c, row), *format = c->reading->date_format;
        double a, b;
        if (strspn(cell, "0123456789") > 2 || (format && date_read_as(cell, format, &a)))
            continue;
        bool day_first = date_read(cell, DATE_DAY_FIRST, &a),
             month_first = date_read(cell, DATE_MONTH_FIRST, &b);
        if (day_first != month_first) {
            *order = day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
            return format || keep_order(c, row, day_first ? "%d/%m/%Y" : "%m/%d/%Y");
        }
        if (day_first && a != b)
            doubt = min_size(doubt, row);
    }
    *order = DATE_DAY_FIRST; /* Both give the same. */
    return doubt == SIZE_MAX ||
           fail(c->reading->err, ERROR_INVALID, "ambiguous_date", "date_format",
                "%s, which could be day first or month first, and no other date settles which; add "
                "date_format=%%d/%%m/%%Y or date_format=%%m/%%d/%%Y (in a URL, write %% as %%25)",
                column_holding(c, doubt).text);
}

bool read_dates(const struct column *c) {
    const char *format = c->reading->date_format;
    struct matrix *x = &c->rows->parts[PART_X];
    enum date_order order = order_of(format);
    if (order == DATE_PLAIN && !find_order(c, &order))
        return false;
    for (size_t row = 0; row < c->sheet->data.count; row++) {
        const char *cell = column_cell(c, row);
        double *days = column_value(c, row);
        if (cell_is_missing(c->reading, cell))
            *days = NAN;
        else if ((format && date_read_as(cell, format, days)) || date_read(cell, order, days))
            continue;
        else if (cell_is_date(c->reading, cell))
            return fail(
                c->reading->err, ERROR_INVALID, "ambiguous_date", "date_format",
                "%s, but %s has the %s first; write all dates one way, best like 2024-01-31, or give their "
                "date_format",
                column_holding(c, row).text, format ? "the date_format in use" : "an earlier date",
                order == DATE_DAY_FIRST ? "day" : "month");
        else
            return fail_cell(c, row, "date");
    }
    return matrix_mark(x, &x->dates, c->index, c->reading->err);
}

bool read_times(const struct column *c) {
    struct matrix *x = &c->rows->parts[PART_X];
    for (size_t row = 0; row < c->sheet->data.count; row++) {
        const char *cell = column_cell(c, row);
        if (cell_is_missing(c->reading, cell))
            *column_value(c, row) = NAN;
        else if (!time_read(cell, column_value(c, row)))
            return fail_cell(c, row, "time");
    }
    return matrix_mark(x, &x->times, c->index, c->reading->err);
}
