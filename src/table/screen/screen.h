/* Looks for numbers that are not what they seem, whatever format they came in: infinities, codes for missing
 * values, and dates written as digits. Any thread. */
#pragma once

#include "table/rows.h"

/* Turns declared codes into NaN and dates into days, and refuses what would give a wrong answer. */
bool screen_part(const struct reading *reading, struct rows *rows, enum table_part part);
