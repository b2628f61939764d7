/* The rows of a request on their way from any decoder to the model. Any thread. */
#pragma once

#include "table/options.h"

enum purpose { FOR_FIT, FOR_APPEND, FOR_PREDICTION };
enum part { PART_X, PART_Y, PART_NOISE, PARTS };
enum { MAX_CODES = 8, MAX_OPTION_BYTES = 128 };

extern const char *const part_names[PARTS];

/* What the `missing` option declares. */
struct missing_codes {
    bool none; /* nines are data */
    size_t count;
    const char *texts[MAX_CODES];
    double numbers[MAX_CODES]; /* NaN for a code that is no number */
    char storage[MAX_OPTION_BYTES + 1];
};

/* How to read a request's rows. An option that the request leaves out is the model's. */
struct reading {
    const struct request_body *body;
    enum body_format format;
    enum purpose purpose;
    struct fields fields;
    struct scope top;
    struct table_options options;
    const struct columns *known; /* the model's, or NULL for a fit */
    size_t known_rows;
    bool needs_noise; /* the model's column of noise is looked for */
    const char *date_format, *missing;
    bool date_format_given, plain_numbers; /* the second is date_format=none */
    struct missing_codes codes;
    struct warnings *warnings; /* NULL for a prediction */
    struct error *err;
};

/* Start it as zeros. */
struct rows {
    struct matrix parts[PARTS];
    struct columns columns; /* of this body */
    size_t *lines;          /* where each row stands in a text table, or NULL */
    bool has_gaps;
};

void rows_clear(struct rows *rows);

/* Sets the options that concern values, once the fields and the model are there. */
bool reading_prepare(struct reading *reading);

/* Checks the size of what a decoder is about to read, or has read, against the limits and the model. */
bool reading_allows(const struct reading *reading, size_t rows, size_t d, size_t p);

/* Reads and checks the rows; an x that is there already is kept. Afterwards a missing value is NaN, and the
 * columns are ready for a model to keep. */
bool rows_read(const struct reading *reading, struct rows *rows);

/* Moves the complete rows to the front, and returns their count. `skipped` gets a flag for each row. */
size_t rows_compact(struct rows *rows, bool *skipped);

/* Hands a part's values, or NULL, to the caller. */
double *rows_take(struct rows *rows, enum part part);

/* Where a table's columns of this part start in `positions`. */
static inline size_t part_start(const struct columns *columns, enum part part) {
    return (part > PART_X) * columns->d + (part > PART_Y) * columns->p;
}

/* For messages: `column "co2"` or `column 1 of x`; and `row 7, column "co2"` or `x[5][1]`. */
struct phrase rows_column(const struct rows *rows, enum part part, size_t column);
struct phrase rows_place(const struct rows *rows, enum part part, size_t row, size_t column);
/* The header's name for a column, or NULL. */
const char *rows_name(const struct rows *rows, enum part part, size_t column);
