/* Looks for numbers that are not what they seem, whatever format they came in: infinities, codes for missing
 * values, and dates written as digits. Any thread. */
#pragma once

#include "table/rows.h"

/* Turns declared codes into NaN and dates into days, and refuses what would give a wrong answer. */
bool rows_screen(const struct reading *reading, struct rows *rows);

/* Whether a column's name, which may be NULL, says that it holds dates. */
bool name_says_date(const char *name);
