/* Reads a body that is one table, as text or as .npy. Any thread. */
#pragma once

#include "table/rows.h"

enum { MAX_COLUMNS = 16384, MAX_NAME_BYTES = 256 };

/* Fills the parts that have columns, and the columns' names and positions. */
bool table_read(const struct reading *reading, struct rows *rows);

/* For describe_columns(). */
json_t *table_survey(const struct reading *reading);
