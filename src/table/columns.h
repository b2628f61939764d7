/* How a user's table maps onto inputs and targets. A model keeps it, to read later tables alike. Any thread.
 */
#pragma once

#include "base/error.h"

/* The distinct values of a column of categories. In the data, each stands as its index here. */
struct levels {
    size_t count;
    char **labels;
};

/* Everything is on the heap, and NULL when it does not apply. */
struct columns {
    size_t d, p;
    char **inputs;             /* d names, when the table had a header */
    char **targets;            /* p names, likewise */
    char *noise;               /* the name of the column of per-point noise */
    bool *dates;               /* d flags: the input is days since 1970-01-01 UTC */
    char *date_format;         /* the strptime format that the fit was given, or that settled day and month */
    char *missing;             /* the `missing` option that the fit was given */
    struct levels *categories; /* d: the levels of each input, of which a numeric one has none */
    struct levels classes;     /* the two values of a yes-or-no target, which stand as 0 and 1 */
    char *group;               /* the name of the column that divides the rows into groups */
    struct levels groups;
    bool y_rows;       /* y came as rows, so results keep a last axis even when p is 1 */
    size_t width;      /* of the table, or 0 */
    size_t *positions; /* d + p + 1 columns of that table: inputs, targets, then noise or else the first input
                          again */
};

/* Whether results have a last axis of outputs. */
static inline bool has_output_axis(const struct columns *columns) {
    return columns->y_rows || columns->p > 1;
}

/* `to` can be cleared whether or not the copy succeeds. */
bool columns_copy(struct columns *to, const struct columns *from, struct error *err);
void columns_clear(struct columns *columns);

/* Host memory that the names and levels take. */
size_t columns_bytes(const struct columns *columns);
