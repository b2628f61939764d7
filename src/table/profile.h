/* What a column of a sheet holds, judged from a sample of its cells. Any thread. */
#pragma once

#include "table/reading.h"
#include "table/sheet.h"

enum column_kind { KIND_NUMBER, KIND_DATE, KIND_TIME, KIND_TEXT, KIND_EMPTY };

struct profile {
    enum column_kind kind; /* numbers with a few bad cells are still numbers */
    const char *example;
    /* For text. */
    size_t distinct;      /* the levels in the sample */
    bool mostly_empty;    /* more than half of the rows have no value */
    bool mostly_distinct; /* values seldom repeat, in the whole column */
    bool is_prose;        /* most values have several words */
};

bool profile_column(const struct sheet *sheet, const struct reading *reading, size_t column,
                    struct profile *out);

/* Whether a column of this many values, of which so many differ, tells rows apart more than it groups them.
 */
bool seldom_repeats(size_t distinct, size_t values);
