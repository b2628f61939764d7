#include "table/screen/screen.h"

#include "table/levels.h"
#include "table/screen/numbers.h"

#include <math.h>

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

static bool check_value(const struct numbers *c, double value) {
    bool variance = c->part == PART_NOISE;
    double most = variance ? MAX_MAGNITUDE * MAX_MAGNITUDE : MAX_MAGNITUDE, least = variance ? 0 : -most;
    if (value >= least && value <= most)
        return true;
    struct phrase where = number_place(c, first_row_of(c, value));
    return fail(c->reading->err, ERROR_INVALID, "out_of_range",
                rows_field(c->rows, c->part, first_row_of(c, value), c->index).text,
                "%s is %g, but %s run from %g to %g; correct it, or mark it as missing", where.text, value,
                variance ? "variances" : "numbers", least, most);
}

static bool is_marked(const bool *flags, size_t column) {
    return flags && flags[column];
}

static bool match_input(const struct numbers *c, bool dates, bool times) {
    const struct columns *known = c->reading->known;
    bool wants_dates = is_marked(known->dates, c->index), wants_times = is_marked(known->times, c->index);
    if ((dates && !wants_dates) || (times && !wants_times))
        return fail(c->reading->err, ERROR_INVALID, "wrong_type", "x",
                    "%s holds %s, but the model was fitted on %s there; send the same",
                    rows_column(c->rows, PART_X, c->index).text, dates ? "dates" : "times of day",
                    wants_dates   ? "dates"
                    : wants_times ? "times of day"
                                  : "numbers");
    return dates || !wants_dates || match_digit_dates(c);
}

static bool screen_column(const struct numbers *c) {
    const struct reading *r = c->reading;
    const struct matrix *m = &c->rows->parts[c->part];
    bool dates = is_marked(m->dates, c->index), times = is_marked(m->times, c->index);
    if (c->range.low > c->range.high)
        return r->purpose == FOR_PREDICTION || (r->known && (c->part == PART_X || m->width > 1)) ||
               fail(r->err, ERROR_INVALID, "empty", part_kinds[c->part].field,
                    "%s has no values, so no row is complete; fill it in or leave it out",
                    rows_column(c->rows, c->part, c->index).text);
    if (matrix_labels(m, c->index))
        return true;
    if (!check_value(c, c->range.low) || !check_value(c, c->range.high))
        return false;
    if (!dates && !times && r->purpose != FOR_PREDICTION && !r->codes.none && !check_codes(c))
        return false;
    if (c->part != PART_X)
        return true;
    return r->known ? match_input(c, dates, times)
                    : dates || times || r->plain_numbers || find_digit_dates(c);
}

static struct numbers column_of(const struct reading *r, struct rows *rows, enum table_part part,
                                size_t index) {
    const struct matrix *m = &rows->parts[part];
    return (struct numbers){.reading = r,
                            .rows = rows,
                            .part = part,
                            .index = index,
                            .count = m->rows,
                            .step = m->width,
                            .values = m->values + index};
}

/* Declared codes become gaps, and the numbers of a category become labels. */
static bool convert_column(const struct numbers *c) {
    const struct matrix *m = &c->rows->parts[c->part];
    if (matrix_labels(m, c->index) || is_marked(m->dates, c->index) || is_marked(m->times, c->index))
        return true;
    apply_codes(c);
    if (!must_be_labels(c->reading, c->rows, c->part, c->index))
        return true;
    for (size_t i = 0; i < c->count; i++) {
        if (!isnan(*number_at(c, i)) && !check_value(c, *number_at(c, i)))
            return false;
    }
    return labels_from_numbers(c->reading, c->rows, c->part, c->index);
}

bool screen_part(const struct reading *r, struct rows *rows, enum table_part part) {
    const struct matrix *m = &rows->parts[part];
    struct extremes extremes;
    if (m->rows == 0 || m->width == 0)
        return true;
    for (size_t j = 0; j < m->width; j++) {
        struct numbers column = column_of(r, rows, part, j);
        if (!convert_column(&column))
            return false;
    }
    rows->has_gaps |= find_extremes(m, &extremes);
    for (size_t j = 0; j < m->width; j++) {
        struct numbers column = column_of(r, rows, part, j);
        column.range = (struct range){extremes.low[j], extremes.high[j]};
        if (!screen_column(&column))
            return false;
    }
    return true;
}
