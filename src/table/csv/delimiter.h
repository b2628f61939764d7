/* Works out what separates the cells of a text table. Any thread. */
#pragma once

#include "table/csv/parse.h"
#include "table/reading.h"

/* From the first rows that `source` would read. */
char guess_delimiter(const struct reading *reading, struct grid_source source);
