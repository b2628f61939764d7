/* Reads a request's rows, in any format. Any thread. */
#pragma once

#include "table/rows.h"

/* Reads and checks the rows; a part that is there already is kept. Afterwards a missing value is NaN, and a
 * target of two classes is 0 and 1. The labels of inputs and groups wait for levels_settle(). */
bool rows_read(const struct reading *reading, struct rows *rows);

/* Reads only the parts that go with points which the model made itself, and which are in the rows already. */
bool rows_read_beside(const struct reading *reading, struct rows *rows);
