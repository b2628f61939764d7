#include "table/screen.h"

#include "base/util.h"
#include "table/text/date.h"

#include <math.h>
#include <string.h>

struct column {
    const struct reading *reading;
    struct rows *rows;
    enum part part;
    size_t index, count, step;
    double *values;
};

struct range {
    double low, high;
};

static double *at(const struct column *c, size_t row) {
    return c->values + row * c->step;
}

static struct phrase place(const struct column *c, size_t row) {
    return rows_place(c->rows, c->part, row, c->index);
}

static size_t first_row_of(const struct column *c, double value) {
    size_t row = 0;
    while (row + 1 < c->count && *at(c, row) != value)
        row++;
    return row;
}

static bool has_dates(const struct column *c) {
    const bool *flags = c->rows->parts[c->part].dates;
    return flags && flags[c->index];
}

/* A float32 array holds the nearest float to the code. */
static void apply_codes(const struct column *c) {
    const struct missing_codes *codes = &c->reading->codes;
    for (size_t k = 0; k < codes->count && !has_dates(c); k++) {
        double code = codes->numbers[k], single = fabs(code) < 1e38 ? (float)code : code;
        for (size_t i = 0; i < c->count; i++) {
            if (*at(c, i) == code || (*at(c, i) == single && c->reading->format == BODY_NPY))
                *at(c, i) = NAN;
        }
    }
}

/* Of the values other than NaN and the two codes. */
static struct range range_without(const struct column *c, struct range codes) {
    struct range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < c->count; i++) {
        if (*at(c, i) != codes.low && *at(c, i) != codes.high)
            range = (struct range){fmin(range.low, *at(c, i)), fmax(range.high, *at(c, i))};
    }
    return range;
}

enum { MAX_LANES = MAX_INPUTS };
_Static_assert((int)MAX_OUTPUTS <= MAX_LANES, "y must fit too");

/* Column j's extremes are at [j]. */
struct extremes {
    double low[MAX_LANES], high[MAX_LANES], gap[MAX_LANES];
};

/* Takes in `runs` runs of `length` values, `lanes` apart. */
static inline void widen(struct extremes *restrict out, const double *values, size_t length, size_t runs,
                         size_t lanes) {
    for (size_t j = 0; j < length; j++) {
        double low = out->low[j], high = out->high[j], sum = 0;
        for (size_t run = 0; run < runs; run++) {
            double value = values[run * lanes + j];
            low = value < low ? value : low;
            high = value > high ? value : high;
            sum += value;
        }
        out->low[j] = low;
        out->high[j] = high;
        out->gap[j] += 0 * sum;
    }
}

/* The one pass that most matrices get. It takes several rows at a time, so that a narrow matrix also fills
 * the vector registers. Returns whether a value is missing. */
static bool find_extremes(const struct matrix *m, struct extremes *restrict out) {
    enum { RUNS = 8 };
    size_t count = m->rows * m->width, lanes = round_up(32, m->width), start = 0;
    for (size_t j = 0; j < lanes; j++) {
        out->low[j] = INFINITY;
        out->high[j] = -INFINITY;
        out->gap[j] = 0;
    }
    for (; start + RUNS * lanes <= count; start += RUNS * lanes)
        widen(out, m->values + start, lanes, RUNS, lanes);
    for (; start < count; start += lanes)
        widen(out, m->values + start, min_size(lanes, count - start), 1, lanes);
    bool gap = false;
    for (size_t j = 0; j < lanes; j++) {
        out->low[j % m->width] = fmin(out->low[j % m->width], out->low[j]);
        out->high[j % m->width] = fmax(out->high[j % m->width], out->high[j]);
        gap |= isnan(out->gap[j]) != 0;
    }
    return gap;
}

static bool check_value(const struct column *c, double value) {
    bool variance = c->part == PART_NOISE;
    double most = variance ? MAX_MAGNITUDE * MAX_MAGNITUDE : MAX_MAGNITUDE, least = variance ? 0 : -most;
    if (value >= least && value <= most)
        return true;
    struct phrase where = place(c, first_row_of(c, value));
    return fail(c->reading->err, ERROR_INVALID, "out_of_range",
                c->rows->columns.positions ? part_names[c->part] : where.text,
                "%s is %g, but %s run from %g to %g; correct it, or mark it as missing", where.text, value,
                variance ? "variances" : "numbers", least, most);
}

/* 99, -999, -99.99 and the like. Small positive ones, such as 0.99, are more likely to be data. */
static bool is_nines(double value) {
    static const double units[] = {1, 0.1, 0.01, 0.001, 0.0001};
    double size = fabs(value), power = 1;
    if (size > 1e10 || (value > 0 && value < 9.98))
        return false;
    while (power <= size)
        power *= 10;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (power > 50 * units[i] && (float)(power - units[i]) == (float)size)
            return true;
    }
    return false;
}

static bool uses_every_column(const struct column *c) {
    return c->rows->columns.width > 2 && !c->reading->known && !field_get(&c->reading->top, "x");
}

/* A code is far outside when its gap to the rest is wider than their range, or when it alone is negative. */
static bool check_code(const struct column *c, double code, struct range rest) {
    double gap = fmax(rest.low - code, code - rest.high);
    if (isnan(code) || !(rest.high > rest.low) ||
        !(gap > rest.high - rest.low || (code < 0 && rest.low >= 0)))
        return true;
    size_t repeats = 0;
    for (size_t i = 0; i < c->count; i++)
        repeats += *at(c, i) == code;
    struct phrase where = place(c, first_row_of(c, code));
    int digits = code == floor(code) ? 15 : 7;
    if (repeats > 1)
        return fail(
            c->reading->err, ERROR_INVALID, "suspected_missing_code", part_names[c->part],
            "%s is %.*g, as are %zu more, while the other values run from %g to %g. If it marks a gap, add "
            "missing=%.*g; if it is data, add missing=none%s",
            where.text, digits, code, repeats - 1, rest.low, rest.high, digits, code,
            uses_every_column(c)
                ? ". Every column is in use: choose those that the model needs with x= and y="
                : "");
    warnings_add(
        c->reading->warnings, "suspected_missing_code",
        "%s is %.*g, far from the other values, and was used as data; if it marks a gap, add missing=%.*g",
        where.text, digits, code, digits, code);
    return true;
}

static bool check_nines(const struct column *c, struct range all) {
    struct range codes = {is_nines(all.low) ? all.low : NAN, is_nines(all.high) ? all.high : NAN};
    if (isnan(codes.low) && isnan(codes.high))
        return true;
    struct range rest = range_without(c, codes);
    return check_code(c, codes.low, rest) && check_code(c, codes.high, rest);
}

bool name_says_date(const char *name) {
    return name && (strcasestr(name, "date") || strcasestr(name, "datum") || strcasestr(name, "yyyymm"));
}

/* The first row that is not a date such as 19580329, or the count. */
static size_t first_not_digit_date(const struct column *c) {
    size_t row = 0;
    for (double days; row < c->count && (isnan(*at(c, row)) || date_from_digits(*at(c, row), &days));)
        row++;
    return row;
}

static bool convert_digit_dates(const struct column *c) {
    for (size_t i = 0; i < c->count; i++)
        date_from_digits(*at(c, i), at(c, i));
    return matrix_mark_dates(&c->rows->parts[PART_X], c->index, c->reading->err);
}

static bool find_digit_dates(const struct column *c, struct range all) {
    const struct reading *r = c->reading;
    bool named = name_says_date(rows_name(c->rows, PART_X, c->index));
    size_t bad = first_not_digit_date(c);
    if (bad == c->count && (named || (r->date_format && strncmp(r->date_format, "%Y%m%d", 6) == 0)))
        return convert_digit_dates(c);
    if (bad == c->count)
        warnings_add(r->warnings, "looks_like_dates",
                     "%s was read as plain numbers, but all look like dates (%.0f). If they are, add "
                     "date_format=%%Y%%m%%d%s; if not, date_format=none",
                     rows_column(c->rows, PART_X, c->index).text, all.low,
                     all.low < 1e8    ? ""
                     : all.low < 1e12 ? "%H%M"
                                      : "%H%M%S");
    else if (named && all.high >= 100000 && all.high < 3e7 && all.high == floor(all.high))
        warnings_add(
            r->warnings, "looks_like_dates",
            "%s is %.15g, which is no YYYYMMDD date, so the column was read as plain numbers. Correct it, "
            "or add a date_format such as %%Y%%m, or date_format=none",
            place(c, bad).text, *at(c, bad));
    return true;
}

/* JSON and .npy may give days as numbers. In a text table they are as likely years or a spreadsheet's
 * serials. */
static bool match_dates(const struct column *c, bool dates, struct range all) {
    const struct reading *r = c->reading;
    bool wanted = r->known->dates && r->known->dates[c->index];
    if (dates == wanted)
        return true;
    if (dates)
        return fail(
            r->err, ERROR_INVALID, "wrong_type", "x",
            "%s holds dates, but the model was fitted on numbers there; send numbers in the same units",
            rows_column(c->rows, PART_X, c->index).text);
    size_t bad = first_not_digit_date(c);
    if (bad == c->count)
        return convert_digit_dates(c);
    if (r->plain_numbers || (r->format != BODY_TEXT && all.high < 1e7))
        return true;
    return fail(r->err, ERROR_INVALID, "invalid_date", "x",
                "%s is %.15g, but the model has dates there. Write dates such as 2024-01-31, or add "
                "date_format=none if these are days since 1970-01-01",
                place(c, bad).text, *at(c, bad));
}

static bool counts_rows(const struct column *c) {
    size_t row = 1;
    while (row < c->count && *at(c, row) == *at(c, row - 1) + 1)
        row++;
    return row == c->count && row > 2;
}

static bool check_target(const struct column *c) {
    const struct reading *r = c->reading;
    const char *name = rows_name(c->rows, PART_Y, c->index);
    if (!name || r->known || field_get(&r->top, "y"))
        return true;
    bool dates = name_says_date(name) && first_not_digit_date(c) == c->count;
    return !(dates || (strcasecmp(name, "index") == 0 && counts_rows(c))) ||
           fail(r->err, ERROR_INVALID, "wrong_type", "y",
                "the last column is the target unless y= names another, but %s holds %s",
                rows_column(c->rows, PART_Y, c->index).text, dates ? "dates" : "row numbers");
}

static bool screen_column(const struct column *c, struct range all) {
    const struct reading *r = c->reading;
    bool dates = has_dates(c);
    if (all.low > all.high)
        return r->purpose == FOR_PREDICTION ||
               fail(r->err, ERROR_INVALID, "empty", part_names[c->part],
                    "%s has no values, so no row is complete; fill it in or leave it out",
                    rows_column(c->rows, c->part, c->index).text);
    if (!check_value(c, all.low) || !check_value(c, all.high))
        return false;
    if (!dates && r->purpose != FOR_PREDICTION && !r->codes.none && !check_nines(c, all))
        return false;
    if (c->part != PART_X)
        return c->part != PART_Y || check_target(c);
    return r->known ? match_dates(c, dates, all) : dates || r->plain_numbers || find_digit_dates(c, all);
}

static bool screen_part(const struct reading *r, struct rows *rows, enum part part) {
    const struct matrix *m = &rows->parts[part];
    struct extremes extremes;
    if (m->rows == 0 || m->width == 0)
        return true;
    for (size_t j = 0; j < m->width; j++)
        apply_codes(&(struct column){r, rows, part, j, m->rows, m->width, m->values + j});
    rows->has_gaps |= find_extremes(m, &extremes);
    for (size_t j = 0; j < m->width; j++) {
        if (!screen_column(&(struct column){r, rows, part, j, m->rows, m->width, m->values + j},
                           (struct range){extremes.low[j], extremes.high[j]}))
            return false;
    }
    return true;
}

bool rows_screen(const struct reading *r, struct rows *rows) {
    for (enum part part = PART_X; part < PARTS; part++) {
        if (!screen_part(r, rows, part))
            return false;
    }
    return r->known || !r->date_format || rows->parts[PART_X].dates ||
           fail(r->err, ERROR_INVALID, "invalid_date", "date_format",
                "no input matches date_format %s; check it against the dates, and name their column with x=",
                r->date_format);
}
