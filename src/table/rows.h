/* The rows of a request on their way from any decoder to the model. Any thread. */
#pragma once

#include "table/matrix.h"
#include "table/reading.h"

/* The columns that `keep` names, as text. */
struct kept_columns {
    size_t count;
    char *text; /* their names, then each row's cells, each with a NUL */
    size_t size;
};

/* Start it as zeros. */
struct rows {
    struct matrix parts[PARTS];
    struct columns columns;   /* of this body. For a model that exists, it has only the levels that are new */
    size_t *positions[PARTS]; /* where the table has each of a part's columns; NULL for a list of its own */
    size_t *lines;            /* where each row stands in a text table, or NULL */
    bool *coded;              /* for each input, whether it is a category whatever it holds; or NULL */
    struct kept_columns kept;
    bool has_gaps;
};

void rows_clear(struct rows *rows);

/* Flags the rows that cannot be used, and returns their count. If `takes_gaps`, a row may lack inputs and
 * outputs, though not all of them, nor its date. */
size_t rows_find_unusable(const struct reading *reading, const struct rows *rows, bool takes_gaps,
                          bool *skipped);
/* Removes those rows. The others keep their numbers in `lines`, if that is there. */
void rows_remove(struct rows *rows, const bool *skipped);

/* Hands a part's values, or NULL, to the caller. */
double *rows_take(struct rows *rows, enum table_part part);
/* Likewise the groups, once their levels are settled. */
bool rows_take_groups(const struct reading *reading, const struct rows *rows, uint32_t **groups);

/* For messages: `column "co2"` or `column 1 of x`; `row 7, column "co2"` or `x[5][1]`; and an error's field.
 */
struct phrase rows_column(const struct rows *rows, enum table_part part, size_t column);
struct phrase rows_place(const struct rows *rows, enum table_part part, size_t row, size_t column);
struct phrase rows_field(const struct rows *rows, enum table_part part, size_t row, size_t column);
/* The header's name for a column, or NULL. */
const char *rows_name(const struct rows *rows, enum table_part part, size_t column);
/* An input as `categories` would name it. */
struct phrase rows_input_option(const struct rows *rows, size_t input);
