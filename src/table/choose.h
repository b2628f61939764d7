/* Choosing a table's columns by name or index. Any thread. */
#pragma once

#include "table/json/field_set.h"

struct column_names {
    const char *const *names; /* NULL without a header */
    size_t count;
    const char *noun; /* "column" or "input" */
};

/* How many columns have this name; `out` gets the last. An exact match comes before one in another case. */
size_t column_count_named(const struct column_names *columns, const char *name, size_t *out);
/* The one column of that name. `field` is where it was asked for. */
bool column_find_name(const struct column_names *columns, const char *name, const char *field, size_t *out,
                      struct error *err);
/* The column that a name or an index stands for. */
bool column_find(const struct column_names *columns, const json_t *wanted, const char *field, size_t *out,
                 struct error *err);

/* The names and indexes in `value`: one of them, a list, or a text with commas between them. A new list. */
json_t *column_list(const struct column_names *columns, const json_t *value, struct error *err);

/* For a row's `read`: the inputs that such a value stands for. `*flags` gets d flags from the heap, also on
 * failure. */
bool read_input_flags(const struct field_input *in, bool **flags);
