/* Rows at the end of a sheet that sum up the others, and would pass for data. Any thread. */
#pragma once

#include "table/rows.h"
#include "table/sheet.h"

/* For training rows that have been read from a text table. */
bool check_totals(const struct sheet *sheet, const struct rows *rows, struct error *err);
