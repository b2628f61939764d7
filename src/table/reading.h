/* How to read a request's rows. Any thread. */
#pragma once

#include "table/options.h"

enum purpose { FOR_FIT, FOR_APPEND, FOR_PREDICTION };
enum { MAX_CODES = 8, MAX_OPTION_BYTES = 128 };

/* What the `missing` option declares. */
struct missing_codes {
    bool none; /* suspected codes are data */
    size_t count;
    const char *texts[MAX_CODES];
    double numbers[MAX_CODES]; /* NaN for a code that is no number */
    char storage[MAX_OPTION_BYTES + 1];
};

/* An option that the request leaves out is the model's. */
struct reading {
    const struct request_body *body;
    enum body_format format;
    bool is_binary; /* the points cannot hold text, so a level in words goes by its index */
    enum purpose purpose;
    struct fields fields;
    struct scope top;
    struct table_options options;

    /* Of the model; NULL and 0 for a fit. */
    const struct columns *known;
    const double *known_x;
    size_t known_rows;
    bool needs[PARTS]; /* which parts of one column are looked for */

    const char *date_format, *missing;
    bool plain_numbers, serial_dates; /* date_format is none, or excel */
    struct missing_codes codes;
    struct warnings *warnings;
    struct error *err;
};

/* Reads the options, once the fields and the model are there. */
bool reading_prepare(struct reading *reading);

/* Check the size of what a decoder is about to read, or has read, against the limits and the model. */
bool reading_allows_points(const struct reading *reading, size_t rows, size_t d);
bool reading_allows_targets(const struct reading *reading, size_t p);

/* Whether the request has the part's values in a list of their own. */
bool reading_has_list(const struct reading *reading, enum table_part part);

/* A name that the table's header must hold, or "" when none is known. */
struct phrase reading_expected_name(const struct reading *reading);
