/* Reads an input's cells as dates, or as times of day. What one date leaves open (01/02/2024) the others must
 * settle. Any thread. */
#pragma once

#include "table/column.h"

bool read_dates(const struct column *column);
bool read_times(const struct column *column);
