/* What each column of a table holds, and what a fit would use it for. Any thread. */
#pragma once

#include "table/reading.h"

/* The answer of /columns, as a new reference. */
json_t *table_survey(const struct reading *reading);
