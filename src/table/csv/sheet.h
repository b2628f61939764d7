/* A text table: CSV, or one separated by semicolons, tabs, bars or spaces. Any thread. */
#pragma once

#include "table/choose.h"
#include "table/csv/layout.h"

/* Start it as zeros, and clear it whether or not it opened. */
struct sheet {
    struct layout layout;
    struct grid data; /* the rows of data, each as wide as the table or else blank */
    struct candidates candidates;
    bool one_line;
};

bool sheet_open(struct sheet *sheet, const struct reading *reading);
void sheet_clear(struct sheet *sheet);

/* Fills the parts of `rows`, which has its columns and room for their values. */
bool sheet_read(const struct sheet *sheet, const struct reading *reading, struct rows *rows);

/* Its last step for training rows. */
bool sheet_check_totals(const struct sheet *sheet, const struct rows *rows, struct error *err);
