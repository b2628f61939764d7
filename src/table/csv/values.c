/* The cells of a sheet's chosen columns as numbers. What one cell leaves open (1,234 or 01/02/2024) the
 * others must settle. */
#include "table/csv/sheet.h"

#include "base/util.h"
#include "table/csv/cell.h"
#include "table/screen.h"
#include "table/text/date.h"

#include <ctype.h>
#include <math.h>

enum mark { POINT, COMMA, MARKS };

struct column {
    enum part part;
    size_t index, position, step;
    double *values;
};

struct spot {
    bool seen;
    struct column column;
    size_t row;
};

struct reader {
    const struct sheet *sheet;
    const struct grid *data;
    const struct reading *reading;
    struct rows *rows;
    struct error *err;
    size_t decimal;         /* the mark that the request names, or MARKS */
    struct spot any[MARKS]; /* the first number with each mark */
    bool sure[MARKS];       /* some number shows that the mark does not separate thousands */
    struct spot mixed;      /* a number such as 1.200 in a column that also has whole ones */
};

static const char *cell_at(const struct reader *r, const struct column *c, size_t row) {
    return grid_cell(r->data, row, c->position);
}

/* `row 7, column "co2" holds "abc"` */
static struct phrase holding(const struct reader *r, const struct column *c, size_t row) {
    return phrase("%s holds \"%.40s\"", rows_place(r->rows, c->part, row, c->index).text, cell_at(r, c, row));
}

static struct phrase holding_at(const struct reader *r, const struct spot *spot) {
    return holding(r, &spot->column, spot->row);
}

static bool row_has(const struct reader *r, size_t row, enum cell_kind kind) {
    for (size_t j = 0; j < grid_record(r->data, row)->width; j++) {
        if (cell_kind(r->reading, grid_cell(r->data, row, j)) == kind)
            return true;
    }
    return false;
}

static bool column_has_values(const struct reader *r, const struct column *c) {
    for (size_t row = 0; row < r->data->count; row++) {
        if (cell_kind(r->reading, cell_at(r, c, row)) == CELL_VALUE)
            return true;
    }
    return false;
}

static struct phrase advice_for(const struct reader *r, const struct column *c, size_t row, bool dates) {
    const char *cell = cell_at(r, c, row), *name = rows_name(r->rows, c->part, c->index);
    bool digits = strpbrk(cell, "0123456789") || strstr(cell, "\xEF\xBC"); /* or full-width ones */
    if (cell_is_total_label(cell) || (cell_is_mean_label(cell) && column_has_values(r, c)))
        return phrase("that looks like a totals row; delete it");
    if (name && strcmp(cell, name) == 0)
        return phrase("the row repeats the header; delete it");
    if (cell_is_infinity(cell))
        return phrase("a model cannot use infinity; correct it, or leave the cell empty to skip the row");
    if (starts_with_spreadsheet_error(cell))
        return phrase(
            "that is a spreadsheet's error; correct the formula, or leave the cell empty to skip the row");
    if (row == 0 && r->data->count > 1 && !row_has(r, row, CELL_VALUE) && column_has_values(r, c))
        return phrase(
            "if the row holds units, delete it or start it with #; if it is the header, add skip=%zu",
            r->rows->lines[row] - 1);
    if (c->part != PART_X && cell_is_date(r->reading, cell))
        return phrase("only an input may hold dates; choose the columns with x= and y=");
    if (dates || cell_is_like_date(cell))
        return phrase(
            "write every date in the column like 2024-01-31, or describe them with a date_format such "
            "as %%d/%%m/%%y");
    if (cell_is_date(r->reading, cell))
        return phrase("the column starts with numbers; write it all as dates or all as numbers");
    if (digits)
        return phrase(
            "write it like -1234.5, with ordinary digits and no thousands separators, units, brackets or "
            "words; or leave the column out by naming the others with x=");
    if (!column_has_values(r, c))
        return phrase(
            "the column holds text; choose columns of numbers, as in x=a,b&y=c, by name or by index from 0");
    return phrase("correct it, or if it marks a gap add missing=%.40s", cell);
}

static bool fail_cell(const struct reader *r, const struct column *c, size_t row, bool dates) {
    return fail(r->err, ERROR_INVALID, dates ? "invalid_date" : "not_a_number", part_names[c->part],
                "%s, which is not a %s: %s", holding(r, c, row).text, dates ? "date" : "number",
                advice_for(r, c, row, dates).text);
}

/* 1,234 and 12.345 could be thousands; 0,123 and 1234,567 could not. */
static bool may_be_thousands(const char *cell, const char *mark) {
    const char *start = mark;
    while (start > cell && isdigit((unsigned char)start[-1]))
        start--;
    return mark > start && mark - start <= 3 && *start != '0' && strspn(mark + 1, "0123456789") == 3 &&
           !mark[4];
}

/* Returns whether the number has the mark. */
static bool note_mark(struct reader *r, enum mark mark, const struct column *c, size_t row) {
    const char *cell = cell_at(r, c, row), *at = strchr(cell, ".,"[mark]);
    if (at && !r->any[mark].seen)
        r->any[mark] = (struct spot){true, *c, row};
    r->sure[mark] = r->sure[mark] || (at && !may_be_thousands(cell, at));
    return at != NULL;
}

static bool read_numbers(struct reader *r, const struct column *c) {
    struct spot pointed = {0};
    bool whole = false;
    for (size_t row = 0; row < r->data->count; row++) {
        const char *cell = cell_at(r, c, row);
        double *value = c->values + row * c->step;
        if (r->decimal != COMMA && cell_number(cell, '.', value)) {
            if (r->sure[POINT])
                continue;
            if (!note_mark(r, POINT, c, row))
                whole = true;
            else if (!pointed.seen)
                pointed = (struct spot){true, *c, row};
        } else if (r->decimal != POINT && cell_number(cell, ',', value)) {
            note_mark(r, COMMA, c, row);
        } else if (cell_is_missing(r->reading, cell)) {
            *value = NAN;
        } else {
            return fail_cell(r, c, row, false);
        }
    }
    if (whole && pointed.seen)
        r->mixed = pointed;
    return true;
}

/* Semicolons are the sign of a country that writes decimal commas and groups thousands with points. */
static bool check_marks(const struct reader *r) {
    bool semicolons = r->sheet->layout.data.delimiter == ';';
    if (r->decimal != MARKS)
        return true;
    if (r->any[POINT].seen && r->any[COMMA].seen)
        return fail(r->err, ERROR_INVALID, "ambiguous_number", "decimal",
                    "%s, but %s; save the table with one decimal mark and no thousands separators",
                    holding_at(r, &r->any[COMMA]).text, holding_at(r, &r->any[POINT]).text);
    enum mark mark = semicolons ? POINT : COMMA;
    const struct spot *doubt = semicolons ? &r->mixed : &r->any[COMMA];
    const char *name = semicolons ? "point" : "comma";
    return !doubt->seen || r->sure[mark] ||
           fail(r->err, ERROR_INVALID, "ambiguous_number", "decimal",
                "%s, where the %s could mark decimals or thousands. For decimals add decimal=%s; otherwise "
                "save the "
                "table without thousands separators",
                holding_at(r, doubt).text, name, name);
}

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
static bool keep_order(const struct reader *r, const struct column *c, size_t row, const char *format) {
    char **kept = &r->rows->columns.date_format;
    if (!*kept)
        return (*kept = strdup(format)) || fail_memory(r->err);
    return strcmp(*kept, format) == 0 || fail(r->err, ERROR_INVALID, "ambiguous_date", "date_format",
                                              "%s, but another column has day and month the other way round; "
                                              "write all dates like 2024-01-31",
                                              holding(r, c, row).text);
}

/* The first date that can be read only one way settles the column. */
static bool find_order(const struct reader *r, const struct column *c, enum date_order *order) {
    size_t doubt = SIZE_MAX;
    for (size_t row = 0; row < r->data->count; row++) {
        const char *cell = cell_at(r, c, row), *format = r->reading->date_format;
        double a, b;
        if (strspn(cell, "0123456789") > 2 || (format && date_read_as(cell, format, &a)))
            continue;
        bool day_first = date_read(cell, DATE_DAY_FIRST, &a),
             month_first = date_read(cell, DATE_MONTH_FIRST, &b);
        if (day_first != month_first) {
            *order = day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
            return format || keep_order(r, c, row, day_first ? "%d/%m/%Y" : "%m/%d/%Y");
        }
        if (day_first && a != b)
            doubt = min_size(doubt, row);
    }
    *order = DATE_DAY_FIRST; /* Both give the same. */
    return doubt == SIZE_MAX ||
           fail(r->err, ERROR_INVALID, "ambiguous_date", "date_format",
                "%s, which could be day first or month first, and no other date settles which; add "
                "date_format=%%d/%%m/%%Y or date_format=%%m/%%d/%%Y (in a URL, write %% as %%25)",
                holding(r, c, doubt).text);
}

static bool read_dates(const struct reader *r, const struct column *c) {
    const char *format = r->reading->date_format;
    enum date_order order = order_of(format);
    if (order == DATE_PLAIN && !find_order(r, c, &order))
        return false;
    for (size_t row = 0; row < r->data->count; row++) {
        const char *cell = cell_at(r, c, row);
        double *days = c->values + row * c->step;
        if (cell_is_missing(r->reading, cell))
            *days = NAN;
        else if ((format && date_read_as(cell, format, days)) || date_read(cell, order, days))
            continue;
        else if (cell_is_date(r->reading, cell))
            return fail(
                r->err, ERROR_INVALID, "ambiguous_date", "date_format",
                "%s, but %s has the %s first; write all dates one way, best like 2024-01-31, or give their "
                "date_format",
                holding(r, c, row).text, format ? "the date_format in use" : "an earlier date",
                order == DATE_DAY_FIRST ? "day" : "month");
        else
            return fail_cell(r, c, row, true);
    }
    return matrix_mark_dates(&r->rows->parts[PART_X], c->index, r->err);
}

static struct column column_of(const struct reader *r, enum part part, size_t index) {
    const struct columns *columns = &r->rows->columns;
    const struct matrix *matrix = &r->rows->parts[part];
    return (struct column){part, index, columns->positions[part_start(columns, part) + index], matrix->width,
                           matrix->values + index};
}

enum dating { NUMBERS, DATES, DIGITS_IN_FORMAT };

/* By the column's first value. Digits that fit the date_format, as 202401 does %Y%m, may be either. */
static enum dating dating_of(const struct reader *r, size_t input) {
    const struct reading *reading = r->reading;
    struct column c = column_of(r, PART_X, input);
    size_t row = 0;
    while (row + 1 < r->data->count && cell_is_missing(reading, cell_at(r, &c, row)))
        row++;
    const char *cell = cell_at(r, &c, row);
    double value;
    if (!cell_number(cell, '.', &value))
        return cell_is_date(reading, cell) ? DATES : NUMBERS;
    if (!reading->date_format || strlen(cell) < 4 || !date_read_as(cell, reading->date_format, &value))
        return NUMBERS;
    if (reading->known)
        return reading->known->dates && reading->known->dates[input] ? DATES : NUMBERS;
    return name_says_date(rows_name(r->rows, PART_X, input)) ? DATES : DIGITS_IN_FORMAT;
}

static bool read_inputs(struct reader *r) {
    size_t d = r->rows->columns.d, counts[3] = {0};
    for (size_t j = 0; r->reading->date_format && j < d; j++)
        counts[dating_of(r, j)]++;
    if (counts[DATES] == 0 && counts[DIGITS_IN_FORMAT] > 1)
        return fail(
            r->err, ERROR_INVALID, "ambiguous_date", "date_format",
            "%zu columns of numbers fit the date_format; put \"date\" in the name of each that holds dates",
            counts[DIGITS_IN_FORMAT]);
    for (size_t j = 0; j < d; j++) {
        struct column c = column_of(r, PART_X, j);
        enum dating dating = dating_of(r, j);
        bool dates = dating == DATES || (dating == DIGITS_IN_FORMAT && counts[DATES] == 0);
        if (!(dates ? read_dates(r, &c) : read_numbers(r, &c)))
            return false;
    }
    return true;
}

bool sheet_read(const struct sheet *sheet, const struct reading *reading, struct rows *rows) {
    struct reader r = {.sheet = sheet,
                       .data = &sheet->data,
                       .reading = reading,
                       .rows = rows,
                       .err = reading->err,
                       .decimal = reading->options.decimal_given ? (size_t)reading->options.decimal : MARKS};
    if (!(rows->lines = body_allocate(reading->body, sheet->data.count, sizeof *rows->lines, r.err)))
        return false;
    for (size_t row = 0; row < sheet->data.count; row++)
        rows->lines[row] = grid_record(&sheet->data, row)->line;
    bool ok = read_inputs(&r);
    for (enum part part = PART_Y; part < PARTS; part++) {
        for (size_t j = 0; ok && j < rows->parts[part].width; j++) {
            struct column c = column_of(&r, part, j);
            ok = read_numbers(&r, &c);
        }
    }
    return ok && check_marks(&r) &&
           (reading->purpose == FOR_PREDICTION || sheet_check_totals(sheet, rows, r.err));
}
