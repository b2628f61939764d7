/* Doubles to and from decimal text, exactly as strtod() would read them, and several times as fast. The
 * libraries that match that speed (fast_float, double-conversion, fmt) are C++. Any thread, after
 * number_init(). */
#pragma once

#include <stddef.h>

enum { NUMBER_TEXT_SIZE = 32 };

void number_init(void);

/* Reads a sign, digits with one optional `point`, and an exponent. Returns where the number ends, or NULL
 * when the text does not start with one. What is too large for a double is an infinity. */
const char *number_read(const char *text, char point, double *value);

/* Writes the shortest text that reads back as the finite `value`, in Python's style (1.0, 0.1, 1e-07), with
 * no NUL. Returns its length. */
size_t number_write(double value, char text[NUMBER_TEXT_SIZE]);
