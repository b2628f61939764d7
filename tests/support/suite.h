/* Every test program defines add_tests(); suite.c holds the main() that runs them. Tests share one process,
 * because an OpenCL context does not survive fork(). */
#pragma once

#include <check.h>

void add_tests(TCase *tests);

/* Fails unless |actual - expected| <= tolerance * |expected|. */
#define assert_close(actual, expected, tolerance)                                                            \
    ck_assert_msg(is_close(actual, expected, tolerance), "%s is %.17g, not %.17g", #actual,                  \
                  (double)(actual), (double)(expected))

int is_close(double actual, double expected, double tolerance);

/* All of a file, followed by a NUL, for free(). `size` may be NULL. */
char *read_file(const char *path, size_t *size);
