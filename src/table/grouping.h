/* Notices a table that is several series, one for each label. Any thread. */
#pragma once

#include "table/rows.h"

/* Warns when the inputs are a date and a category, and no pair of them repeats. The levels must be settled.
 */
bool warn_if_grouped(const struct reading *reading, const struct rows *rows);
