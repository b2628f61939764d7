/* What one number leaves open (1,234) the others in the table must settle. */
#include "table/values.h"

#include "base/threads.h"
#include "table/cell.h"
#include "table/dates.h"
#include "table/levels.h"
#include "table/profile.h"
#include "table/text/date.h"
#include "table/text/names.h"

#include <ctype.h>
#include <math.h>

struct spot {
    bool seen;
    struct column column;
    size_t row;
};

struct reader {
    const struct sheet *sheet;
    const struct reading *reading;
    struct rows *rows;
    enum decimal_mark decimal;      /* the mark that is known, or DECIMAL_MARKS */
    struct spot any[DECIMAL_MARKS]; /* the first number with each mark */
    bool sure[DECIMAL_MARKS];       /* some number shows that the mark does not separate thousands */
    struct spot mixed;              /* a number such as 1.200 in a column that also has whole ones */
};

static struct phrase holding_at(const struct spot *spot) {
    return column_holding(&spot->column, spot->row);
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
static bool note_mark(struct reader *r, enum decimal_mark mark, const struct column *c, size_t row) {
    const char *cell = column_cell(c, row), *at = strchr(cell, ".,"[mark]);
    if (at && !r->any[mark].seen)
        r->any[mark] = (struct spot){true, *c, row};
    r->sure[mark] = r->sure[mark] || (at && !may_be_thousands(cell, at));
    return at != NULL;
}

/* Leaves NaN for a cell that is no number with a decimal point. */
static void read_with_points(void *column, size_t first, size_t last) {
    for (size_t row = first; row < last; row++) {
        double *value = column_value(column, row);
        if (!cell_number(column_cell(column, row), '.', value))
            *value = NAN;
    }
}

static bool read_numbers(struct reader *r, const struct column *c) {
    enum { ROWS_IN_PIECE = 8192 };
    if (r->decimal != DECIMAL_COMMA)
        threads_share(r->sheet->data.count, ROWS_IN_PIECE, read_with_points, (void *)c);
    struct spot pointed = {0};
    bool whole = false;
    for (size_t row = 0; row < r->sheet->data.count; row++) {
        const char *cell = column_cell(c, row);
        double *value = column_value(c, row);
        if (r->decimal != DECIMAL_COMMA && !isnan(*value)) {
            if (r->sure[DECIMAL_POINT])
                continue;
            if (!note_mark(r, DECIMAL_POINT, c, row))
                whole = true;
            else if (!pointed.seen)
                pointed = (struct spot){true, *c, row};
        } else if (r->decimal != DECIMAL_POINT && cell_number(cell, ',', value)) {
            note_mark(r, DECIMAL_COMMA, c, row);
        } else if (cell_is_missing(r->reading, cell)) {
            *value = NAN;
        } else {
            return fail_cell(c, row, "number");
        }
    }
    if (whole && pointed.seen)
        r->mixed = pointed;
    return true;
}

/* Semicolons are the sign of a country that writes decimal commas and groups thousands with points. */
static bool check_marks(const struct reader *r) {
    bool semicolons = r->sheet->delimiter == ';';
    if (r->decimal != DECIMAL_MARKS)
        return true;
    if (r->any[DECIMAL_POINT].seen && r->any[DECIMAL_COMMA].seen)
        return fail(r->reading->err, ERROR_INVALID, "ambiguous_number", "decimal",
                    "%s, but %s; save the table with one decimal mark and no thousands separators",
                    holding_at(&r->any[DECIMAL_COMMA]).text, holding_at(&r->any[DECIMAL_POINT]).text);
    enum decimal_mark mark = semicolons ? DECIMAL_POINT : DECIMAL_COMMA;
    const struct spot *doubt = semicolons ? &r->mixed : &r->any[DECIMAL_COMMA];
    const char *name = semicolons ? "point" : "comma";
    return !doubt->seen || r->sure[mark] ||
           fail(r->reading->err, ERROR_INVALID, "ambiguous_number", "decimal",
                "%s, where the %s could mark decimals or thousands. For decimals add decimal=%s; otherwise "
                "save the "
                "table without thousands separators",
                holding_at(doubt).text, name, name);
}

/* A number in quotes is as likely a slip as a code. */
static bool check_quotes(const struct column *c) {
    size_t row = c->sheet->quoted ? c->sheet->quoted[c->position] : 0;
    bool may_be_category = c->part == PART_X && !c->reading->known;
    return row-- == 0 || fail(c->reading->err, ERROR_INVALID, "wrong_type",
                              rows_field(c->rows, c->part, row, c->index).text,
                              "%s in quotes; send numbers without quotes%s%s", column_holding(c, row).text,
                              may_be_category ? ", or if they are codes add categories=" : "",
                              may_be_category ? rows_input_option(c->rows, c->index).text : "");
}

static bool read_labels(const struct column *c) {
    struct label_reader reader;
    bool ok = labels_begin(&reader, c->reading, c->rows, c->part, c->index);
    for (size_t row = 0; ok && row < c->sheet->data.count; row++)
        ok = labels_add(&reader, row, column_cell(c, row));
    return ok && labels_end(&reader);
}

static struct column column_of(const struct reader *r, enum table_part part, size_t index) {
    const size_t *positions = r->rows->positions[part];
    return (struct column){r->sheet, r->reading, r->rows, part, index, positions ? positions[index] : index};
}

/* Digits that fit the date_format, as 202401 does %Y%m, may be dates or numbers. */
enum spelling { NUMBERS, DATES, DIGITS_IN_FORMAT, TIMES, LABELS };

static enum spelling spelling_of_first_value(const struct column *c, enum column_kind kind) {
    const struct reading *r = c->reading;
    size_t row = 0;
    while (row + 1 < c->sheet->data.count && cell_is_missing(r, column_cell(c, row)))
        row++;
    const char *cell = column_cell(c, row);
    bool known_dates = r->known && r->known->dates && r->known->dates[c->index];
    double value;
    if (!cell_number(cell, '.', &value))
        return cell_is_date(r, cell) || kind == KIND_DATE || known_dates ? DATES
               : time_read(cell, &value) || kind == KIND_TIME            ? TIMES
                                                                         : NUMBERS;
    if (!r->date_format || strlen(cell) < 4 || !date_read_as(cell, r->date_format, &value))
        return NUMBERS;
    if (r->known)
        return known_dates ? DATES : NUMBERS;
    return name_says_date(rows_name(c->rows, PART_X, c->index)) ? DATES : DIGITS_IN_FORMAT;
}

/* A model has settled which columns hold labels. In a fit, their cells do. */
static bool find_spelling(const struct column *c, enum spelling *out) {
    struct profile profile = {.kind = KIND_NUMBER};
    bool labels = must_be_labels(c->reading, c->rows, c->part, c->index);
    if (!labels && !c->reading->known && c->part <= PART_Y &&
        !profile_column(c->sheet, c->reading, c->position, &profile))
        return false;
    *out = labels || profile.kind == KIND_TEXT ? LABELS
           : c->part == PART_X                 ? spelling_of_first_value(c, profile.kind)
                                               : NUMBERS;
    return true;
}

static bool read_column(struct reader *r, const struct column *c, enum spelling spelling) {
    switch (spelling) {
    case LABELS:
        return read_labels(c);
    case TIMES:
        return read_times(c);
    case NUMBERS:
        return read_numbers(r, c) && check_quotes(c);
    default:
        return read_dates(c);
    }
}

static bool read_part(struct reader *r, enum table_part part) {
    _Static_assert((int)MAX_OUTPUTS <= (int)MAX_INPUTS, "y must fit too");
    enum spelling spellings[MAX_INPUTS];
    size_t width = r->rows->parts[part].width, counts[LABELS + 1] = {0};
    for (size_t j = 0; j < width; j++) {
        struct column c = column_of(r, part, j);
        if (!find_spelling(&c, &spellings[j]))
            return false;
        counts[spellings[j]]++;
    }
    if (counts[DATES] == 0 && counts[DIGITS_IN_FORMAT] > 1)
        return fail(
            r->reading->err, ERROR_INVALID, "ambiguous_date", "date_format",
            "%zu columns of numbers fit the date_format; put \"date\" in the name of each that holds dates",
            counts[DIGITS_IN_FORMAT]);
    for (size_t j = 0; j < width; j++) {
        struct column c = column_of(r, part, j);
        if (!read_column(r, &c,
                         spellings[j] == DIGITS_IN_FORMAT && counts[DATES] > 0 ? NUMBERS : spellings[j]))
            return false;
    }
    return true;
}

static struct reader reader_for(const struct sheet *sheet, const struct reading *reading, struct rows *rows) {
    enum decimal_mark given = reading->options.decimal_given ? reading->options.decimal : DECIMAL_MARKS;
    return (struct reader){.sheet = sheet,
                           .reading = reading,
                           .rows = rows,
                           .decimal = sheet->delimiter ? given : DECIMAL_POINT};
}

bool values_read_list(const struct sheet *sheet, const struct reading *reading, struct rows *rows,
                      enum table_part part) {
    struct reader r = reader_for(sheet, reading, rows);
    return read_part(&r, part);
}

bool values_read_table(const struct sheet *sheet, const struct reading *reading, struct rows *rows) {
    struct reader r = reader_for(sheet, reading, rows);
    for (enum table_part part = PART_X; part < PARTS; part++) {
        if (rows->positions[part] && !read_part(&r, part))
            return false;
    }
    return check_marks(&r);
}
