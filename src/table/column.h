/* One chosen column of a sheet while its cells are read, and what to say about a cell that cannot be. Any
 * thread. */
#pragma once

#include "table/rows.h"
#include "table/sheet.h"

struct column {
    const struct sheet *sheet;
    const struct reading *reading;
    struct rows *rows;
    enum table_part part;
    size_t index;    /* within the part */
    size_t position; /* in the sheet */
};

static inline const char *column_cell(const struct column *c, size_t row) {
    return grid_cell(&c->sheet->data, row, c->position);
}

static inline double *column_value(const struct column *c, size_t row) {
    const struct matrix *matrix = &c->rows->parts[c->part];
    return matrix->values + row * matrix->width + c->index;
}

/* `row 7, column "co2" holds "abc"` */
struct phrase column_holding(const struct column *column, size_t row);

/* Says that a cell is not a `wanted`, which is "number", "date" or "time", and gives the cure. */
bool fail_cell(const struct column *column, size_t row, const char *wanted);
