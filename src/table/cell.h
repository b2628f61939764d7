/* What one trimmed cell of a text table holds. Any thread. */
#pragma once

#include "table/reading.h"

enum cell_kind { CELL_MISSING, CELL_VALUE, CELL_TEXT };

/* A value is anything written like a number, a date or a time, valid or not. Inf, which may as well be a
 * name, counts as missing. */
enum cell_kind cell_kind(const struct reading *reading, const char *cell);

/* Among numbers or dates; and among labels, where None is one. */
bool cell_is_missing(const struct reading *reading, const char *cell);
bool cell_is_missing_label(const struct reading *reading, const char *cell);
/* Only dots, stars or question marks. */
bool cell_is_placeholder(const char *cell);

/* Reads the whole cell, with `point` as the decimal mark. */
bool cell_number(const char *cell, char point, double *value);

/* Whether it is a date in the reading's format or in any of the usual spellings. */
bool cell_is_date(const struct reading *reading, const char *cell);

/* Whether it has the shape of a date, such as 31/01/24, though it may not be readable as one. */
bool cell_is_like_date(const char *cell);

/* Whether it has digits and the name of a month, as Jan-24 does. */
bool cell_has_month(const char *cell);

/* Whether it is a number with a currency, a unit, brackets or separators of thousands. */
bool cell_is_amount(const char *cell);

bool cell_is_infinity(const char *cell);
bool cell_is_total_label(const char *cell);
bool cell_is_mean_label(const char *cell);
bool starts_with_spreadsheet_error(const char *text);
