/* Dates as days since 1970-01-01 UTC. A time with no zone is UTC. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { DATE_TEXT_SIZE = 32 };

/* The ways in which a text is a date. 01/02/2024 is one in both of the last two. */
enum date_order { DATE_PLAIN, DATE_DAY_FIRST, DATE_MONTH_FIRST, DATE_ORDERS };

/* Reads the whole of `text`, which may end in a time and a zone. A date that starts with its year or names
 * its month is read under any order. */
bool date_read(const char *text, enum date_order order, double *days);

/* Reads the whole of `text` by a strptime() format. */
bool date_read_as(const char *text, const char *format, double *days);

/* What is wrong with a format that strptime() would accept and misread, to finish "date_format has ..."; or
 * NULL. */
const char *date_format_fault(const char *format);

bool starts_with_month(const char *text);

/* A time of day such as 06:30, 6:30:15.5 or 6:30 pm, in hours. Writing returns the length, or 0 if it is
 * none. */
bool time_read(const char *text, double *hours);
size_t time_write(double hours, char text[DATE_TEXT_SIZE]);

/* Reads a number such as 195803, 19580329, 195803291230 or 19580329123000. */
bool date_from_digits(double number, double *days);

/* Writes ISO 8601, with a NUL: the day alone at midnight, else to the second or the millisecond. Returns the
 * length, which is 0 outside the years 0 to 9999. */
size_t date_write(double days, char text[DATE_TEXT_SIZE]);
