/* The log when nothing reads it. */
#include "server/service/logger.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINES = 50000 };

START_TEST(a_stalled_reader_costs_counted_lines_and_holds_nobody_up) {
    int ends[2], original = dup(STDERR_FILENO);
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    struct error err;
    struct logger *logger = logger_open(&err);
    for (int i = 0; i < LINES; i++)
        log_line(logger, "%0100d\nend", i);
    uint64_t dropped = logger_dropped(logger), whole = 0;

    FILE *log = fdopen(ends[0], "r");
    char line[256];
    for (uint64_t i = dropped; i < LINES && fgets(line, sizeof line, log); i++)
        whole += strstr(line, " end\n") != NULL;
    logger_close(logger);
    dup2(original, STDERR_FILENO);
    fclose(log);
    ck_assert_uint_gt(dropped, 0);
    ck_assert_uint_eq(whole + dropped, LINES);
}
END_TEST

START_TEST(escaping_never_overruns) {
    char word[12];
    ck_assert_str_eq(log_escape(word, sizeof word, "a\"\xc3\xa9\n"), "a\"\\xc3\\xa9");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_stalled_reader_costs_counted_lines_and_holds_nobody_up);
    tcase_add_test(tests, escaping_never_overruns);
}
