#include "base/util.h"
#include "model/calendar.h"
#include "support/suite.h"
#include "table/text/date.h"

#include <math.h>

static double day(const char *text) {
    double days = 0;
    ck_assert_msg(date_read(text, DATE_PLAIN, &days), "%s", text);
    return days;
}

START_TEST(months_are_evenly_spaced) {
    static const char *const runs[][3] = {{"2023-01-01", "2023-02-01", "2023-03-01"},
                                          {"2024-01-31", "2024-02-29", "2024-03-31"},
                                          {"1900-01-31", "1900-02-28", "1900-03-31"},
                                          {"1969-11-15", "1969-12-15", "1970-01-15"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        for (size_t k = 0; k < 2; k++) {
            double gap = calendar_even_months(day(runs[i][k + 1])) - calendar_even_months(day(runs[i][k]));
            ck_assert_double_eq_tol(gap, DAYS_IN_MONTH, 1e-9);
        }
    }
    for (int quarter = -6000; quarter < 6000; quarter++) {
        double rise = calendar_even_months((quarter + 1) / 4.0) - calendar_even_months(quarter / 4.0);
        ck_assert(rise > 0.2 && rise < 0.9);
    }
}
END_TEST

static const struct {
    const char *dates[8], *next[2];
} SERIES[] = {
    {{"2023-12-01", "2023-10-01", "2023-11-01", "2023-07-01"}, {"2024-01-01", "2024-02-01"}},
    {{"2023-11-30", "2023-12-31", "2024-01-31"}, {"2024-02-29", "2024-03-31"}},
    {{"2022-12-30", "2023-01-30", "2023-02-28"}, {"2023-03-30", "2023-04-30"}},
    {{"2023-03-31", "2023-06-30", "2023-09-30"}, {"2023-12-31", "2024-03-31"}},
    {{"2023-07-31", "2023-08-31", "2023-09-29", "2023-10-31"}, {"2023-11-30", "2023-12-29"}},
    {{"2021-07-01", "2022-07-01", "2023-07-01"}, {"2024-07-01", "2025-07-01"}},
    {{"2024-01-07", "2024-02-04", "2024-03-03"}, {"2024-03-31", "2024-04-28"}},
    {{"2024-01-06", "2024-01-13", "2024-01-27"}, {"2024-02-03", "2024-02-10"}},
    {{"2024-01-04", "2024-01-05", "2024-01-08", "2024-01-09", "2024-01-10", "2024-01-11"},
     {"2024-01-12", "2024-01-15"}},
    {{"2024-01-03", "2024-01-04", "2024-01-05"}, {"2024-01-06", "2024-01-07"}},
    {{"2024-01-05T21:00", "2024-01-05T22:00", "2024-01-05T22:00"}, {"2024-01-05T23:00", "2024-01-06"}},
};

START_TEST(dates_go_on_by_the_calendar) {
    double x[8], next[2];
    size_t n = 0;
    for (; SERIES[_i].dates[n]; n++)
        x[n] = day(SERIES[_i].dates[n]);
    struct error err = {0};
    ck_assert(calendar_continue(x, n, 1, true, 2, next, &err));
    for (size_t k = 0; k < 2; k++)
        ck_assert_double_eq_tol(next[k], day(SERIES[_i].next[k]), 1e-9);
}
END_TEST

START_TEST(numbers_go_on_at_their_step) {
    double next[2];
    struct error err = {0};
    ck_assert(calendar_continue((double[]){1, 9, 7, 9, 2, 9, 4, 9, 10, 9}, 5, 2, false, 2, next, &err));
    ck_assert_double_eq(next[0], 11);
    ck_assert_double_eq(next[1], 12);
    ck_assert(!calendar_continue((double[]){3, 3}, 2, 1, false, 2, next, &err));
    ck_assert_str_eq(err.code, "no_spacing");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, months_are_evenly_spaced);
    tcase_add_loop_test(tests, dates_go_on_by_the_calendar, 0, COUNT_OF(SERIES));
    tcase_add_test(tests, numbers_go_on_at_their_step);
}
