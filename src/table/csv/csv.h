/* A text table: CSV, or one separated by semicolons, tabs, bars or spaces. Any thread. */
#pragma once

#include "table/reading.h"
#include "table/sheet.h"

/* Each row of the sheet is as wide as the table, or else blank. */
bool csv_open(struct sheet *sheet, const struct reading *reading);
