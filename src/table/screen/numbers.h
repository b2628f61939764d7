/* One column of numbers while it is screened. Any thread. */
#pragma once

#include "table/rows.h"

struct range {
    double low, high;
};

struct numbers {
    const struct reading *reading;
    struct rows *rows;
    enum table_part part;
    size_t index, count, step;
    double *values;
    struct range range; /* without the gaps */
};

static inline double *number_at(const struct numbers *c, size_t row) {
    return c->values + row * c->step;
}

static inline struct phrase number_place(const struct numbers *c, size_t row) {
    return rows_place(c->rows, c->part, row, c->index);
}

static inline size_t first_row_of(const struct numbers *c, double value) {
    size_t row = 0;
    while (row + 1 < c->count && *number_at(c, row) != value)
        row++;
    return row;
}

/* codes.c: turns the codes that `missing` declares into NaN; refuses those that it should have declared. */
void apply_codes(const struct numbers *column);
bool check_codes(const struct numbers *column);

/* digit_dates.c: turns an input's numbers into days if they are dates, and refuses those that may be. */
bool find_digit_dates(const struct numbers *column);
/* The same for an input in which the model has dates. */
bool match_digit_dates(const struct numbers *column);
