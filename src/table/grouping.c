#include "table/grouping.h"

enum { LEAST_SERIES_ROWS = 4 }; /* on average */

static int compare_pairs(const void *a, const void *b) {
    return memcmp(a, b, 2 * sizeof(double));
}

bool warn_if_grouped(const struct reading *r, const struct rows *rows) {
    const struct columns *columns = &rows->columns;
    const struct matrix *x = &rows->parts[PART_X];
    size_t label = columns->dates && columns->dates[0];
    if (x->width != 2 || !columns->dates || !columns_is_category(columns, label) ||
        rows->parts[PART_GROUP].values)
        return true;
    size_t series = columns->categories[label].count;
    if (series < 2 || x->rows < LEAST_SERIES_ROWS * series)
        return true;
    double *pairs = body_allocate(r->body, x->rows, 2 * sizeof *pairs, r->err);
    if (!pairs)
        return false;
    qsort(memcpy(pairs, x->values, x->rows * 2 * sizeof *pairs), x->rows, 2 * sizeof *pairs, compare_pairs);
    bool repeats = false;
    for (size_t i = 1; i < x->rows; i++)
        repeats |= compare_pairs(pairs + 2 * i, pairs + 2 * (i - 1)) == 0;
    free(pairs);
    const char *name = rows_name(rows, PART_X, label);
    struct phrase cure = !rows->positions[PART_X] ? phrase("move its labels from x to group")
                         : name && is_plain_name(name)
                             ? phrase("add group=%s", name)
                             : phrase("add group=%zu", rows->positions[PART_X][label]);
    if (!repeats)
        warnings_add(r->warnings, "looks_grouped",
                     "the rows look like %zu series, one for each label in %s, but were fitted as one table. "
                     "To give each its own trend, seasons and horizon, %s",
                     series, rows_column(rows, PART_X, label).text, cure.text);
    return true;
}
