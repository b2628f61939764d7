/* How a user's table maps onto inputs and targets. A model keeps it, to read later tables alike. Any thread.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { MAX_LEVELS = 10000, MAX_GROUPS = 100000, MAX_LABEL_BYTES = 256 };

/* What a column can be used for. The parts from PART_NOISE on are one column each. To add one, give it a row
 * in `part_kinds`, its name a place in struct columns, and its field a row in options.c. */
enum table_part { PART_X, PART_Y, PART_NOISE, PART_GROUP, PART_EXPOSURE, PARTS };

struct part_kind {
    const char *field; /* of a request */
    const char *role;  /* as /columns reports it */
    size_t name;       /* for one column, the offset of its name in struct columns */
};

extern const struct part_kind part_kinds[PARTS];

#define NO_COLUMN SIZE_MAX

/* The distinct values of a column of categories. In the data, each stands as its index here. */
struct levels {
    size_t count;
    char **labels;
};

/* Columns that were left out unasked. With no header, a name is the column's index in digits. */
struct ignored_columns {
    size_t count;
    char **names, **reasons;
};

/* Everything is on the heap, and NULL when it does not apply. */
struct columns {
    size_t d, p;
    char **inputs;             /* d names, when the table had a header */
    char **targets;            /* p names, likewise */
    char *noise;               /* the name of the column of per-point noise */
    bool *dates;               /* d flags: the input is days since 1970-01-01 UTC */
    bool *times;               /* d flags: the input is a time of day, in hours */
    char *date_format;         /* the strptime format that the fit was given, or that settled day and month */
    char *missing;             /* the `missing` option that the fit was given */
    struct levels *categories; /* d: the levels of each input, of which a numeric one has none */
    struct levels classes;     /* the two values of a yes-or-no target, which stand as 0 and 1 */
    char *group;               /* the name of the column that divides the rows into groups */
    struct levels groups;
    char *exposure;             /* the name of the column that multiplies an expected count */
    bool geographic;            /* by their names and ranges, two inputs are degrees on the globe: */
    size_t longitude, latitude; /* which */
    struct ignored_columns ignored;
    bool y_rows;       /* y came as rows, so results keep a last axis even when p is 1 */
    size_t width;      /* of the table, or 0 */
    size_t *positions; /* d + p + 1 columns of that table: inputs, targets, then noise or else the first input
                          again */
    size_t places[PARTS]; /* for each part after the noise, 1 + its column in that table, or 0 */
};

/* Whether results have a last axis of outputs. */
static inline bool has_output_axis(const struct columns *columns) {
    return columns->y_rows || columns->p > 1;
}

static inline bool columns_is_category(const struct columns *columns, size_t input) {
    return columns->categories && columns->categories[input].count > 0;
}

/* The names of a part's columns, or NULL. */
char *const *columns_names(const struct columns *columns, enum table_part part);
/* Where the table had one of a part's columns, or NO_COLUMN. */
size_t columns_position(const struct columns *columns, enum table_part part, size_t index);

/* `to` can be cleared whether or not the copy succeeds. */
bool columns_copy(struct columns *to, const struct columns *from, struct error *err);
/* Puts copies of the categories' and groups' levels in `added` after those of `columns`. */
bool columns_add_levels(struct columns *columns, const struct columns *added, struct error *err);
void columns_clear(struct columns *columns);

/* Host memory that the names and levels take. */
size_t columns_bytes(const struct columns *columns);
