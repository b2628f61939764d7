/* Headers whose names are numbers: years, wavelengths, or pandas's 0, 1, 2. Any thread. */
#pragma once

#include "table/text/grid.h"

enum numbered {
    NUMBERED_DATA,
    NUMBERED_HEADER,
    NUMBERED_COUNTING, /* 0, 1, 2 in a table whose other rows are unlike that: a header, or data */
    NUMBERED_UNLIKE,   /* other rising whole numbers, likewise */
};

/* Compares a row with those below it. */
enum numbered judge_numbered_row(const struct grid *head, size_t row);
