/* The cells of a sheet's chosen columns as numbers. Any thread. */
#pragma once

#include "table/rows.h"
#include "table/sheet.h"

/* Fills a part, which has room for its values, from columns that start at the first. */
bool values_read_list(const struct sheet *sheet, const struct reading *reading, struct rows *rows,
                      enum table_part part);

/* Fills each part that has positions, and room for its values. */
bool values_read_table(const struct sheet *sheet, const struct reading *reading, struct rows *rows);
