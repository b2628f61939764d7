/* A table as cells of text, from CSV or from JSON. Any thread. */
#pragma once

#include "table/text/grid.h"

#include <stdlib.h>

/* Start it as zeros, and clear it whether or not it opened. */
struct sheet {
    struct grid data; /* the rows of data; none for .npy, whose columns are all numbers */
    size_t width;
    const char **names; /* NULL without a header */
    char *name_text;    /* which they point into */

    /* Of a text table. */
    char delimiter;  /* 0 for any other */
    bool ends_empty; /* with no header, every row has an empty cell after the last column */
    bool one_line;

    /* Of JSON. */
    bool nested;    /* a list of rows or records */
    size_t *quoted; /* for each column, 1 + the first row with a number in quotes, or 0; or NULL */
};

static inline const char *sheet_name(const struct sheet *sheet, size_t column) {
    return sheet->names ? sheet->names[column] : "";
}

static inline void sheet_clear(struct sheet *sheet) {
    grid_clear(&sheet->data);
    free((void *)sheet->names);
    free(sheet->name_text);
    free(sheet->quoted);
    *sheet = (struct sheet){0};
}
