/* Which columns of a table are the inputs, the targets and the noise. Any thread. */
#pragma once

#include "table/rows.h"

struct column_names {
    const char *const *names; /* NULL without a header */
    size_t count;
    const char *noun; /* "column" or "input" */
};

/* The column that a name, in any case, or an index stands for. `field` is where it was asked for. */
bool column_find(const struct column_names *columns, const json_t *wanted, const char *field, size_t *out,
                 struct error *err);

/* For a row's `read`: the inputs that a list, or names with commas between them, stand for. `*flags` gets d
 * flags from the heap, also on failure. */
bool read_input_flags(const struct field_input *in, bool **flags);

struct candidates {
    struct column_names columns;
    const bool *blank;     /* for each column: has no name and no values; or NULL */
    bool counter;          /* the first column counts the rows */
    bool counter_in_doubt; /* from neither 0 nor 1, so it may be data, such as years */
    bool may_be_decimals;  /* every row is like 1,5, which may be one number */
};

struct choice {
    size_t counts[PARTS];
    size_t *columns; /* the inputs, the targets, then the noise or else the first input again; for free() */
};

/* Start `out` as zeros, and free its columns whether or not this succeeds. */
bool choose_columns(const struct reading *reading, const struct candidates *table, struct choice *out);

/* A name that the table's header must hold, or "" when none is known. */
struct phrase expected_name(const struct reading *reading);
