/* Labels, on their way to being the levels of a category, the classes of a target, or groups. While a column
 * is read, each spelling gets a number. Those are then settled against the model's levels. Any thread. */
#pragma once

#include "table/rows.h"

/* Whether this column holds labels whatever it looks like, because the request or the model says so. */
bool must_be_labels(const struct reading *reading, const struct rows *rows, enum table_part part,
                    size_t column);

struct label_reader {
    const struct reading *reading;
    struct rows *rows;
    enum table_part part;
    size_t column;
    struct dictionary *spellings;
};

/* Makes a column one of labels. Then give it each row's cell. */
bool labels_begin(struct label_reader *reader, const struct reading *reading, struct rows *rows,
                  enum table_part part, size_t column);
bool labels_add(struct label_reader *reader, size_t row, const char *cell);
/* Turns the cells that mean "missing" into NaN. */
bool labels_end(struct label_reader *reader);

/* The same for a column that has been read as numbers. */
bool labels_from_numbers(const struct reading *reading, struct rows *rows, enum table_part part,
                         size_t column);

/* Turns a part's labels into the indexes of their levels, and lists in the rows' columns those levels that
 * the model lacks. Only the rows that are still there count. */
bool levels_settle(const struct reading *reading, struct rows *rows, enum table_part part);

/* The index of the group with this label, or an error that names it. */
bool find_group(const struct columns *columns, const char *label, size_t *group, struct error *err);

/* A text, a number or a boolean as a label, in `out`. */
bool read_label(const json_t *value, const char *field, struct label *out, struct error *err);
