/* Number text against strtod() and printf(), and dates against timegm(). */
#include "base/random.h"
#include "base/util.h"
#include "support/suite.h"
#include "table/text/date.h"
#include "table/text/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Check's assertions write to a pipe even when they pass, which is too slow for these loops. */
static void check_read(const char *text) {
    char *expected_end;
    double value = 0, expected = strtod(text, &expected_end);
    const char *end = number_read(text, '.', &value);
    if (end != expected_end || value != expected || !signbit(value) != !signbit(expected))
        ck_abort_msg("%.100s was read as %.17g, not %.17g", text, value, expected);
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void check_write(double value) {
    char text[NUMBER_TEXT_SIZE], rounded[64];
    text[number_write(value, text)] = '\0';
    int digits = significant_digits(text);
    if (strtod(text, NULL) != value)
        ck_abort_msg("%.17g was written as %s", value, text);
    snprintf(rounded, sizeof rounded, "%.*e", digits - 2, value);
    if (digits > 1 && strtod(rounded, NULL) == value)
        ck_abort_msg("%s is longer than %s", text, rounded);
    snprintf(rounded, sizeof rounded, "%.*e", digits - 1, value);
    if (digits > 0 && strtod(rounded, NULL) == value && strtold(rounded, NULL) != strtold(text, NULL))
        ck_abort_msg("%s is not as near as %s", text, rounded);
    check_read(text);
}

static size_t rounds(void) {
    const char *text = getenv("GPRD_NUMBER_ROUNDS");
    return text ? strtoull(text, NULL, 10) : 50000;
}

START_TEST(random_doubles_round_trip_in_the_fewest_digits) {
    struct random random = {1};
    for (size_t i = rounds(); i > 0; i--) {
        uint64_t bits = random_bits(&random);
        double value;
        memcpy(&value, &bits, sizeof value);
        if (isfinite(value))
            check_write(value);
        check_write(random_normal(&random));
        check_write((double)random_below(&random, 100000000) / pow(10, (double)(bits % 12)));
    }
}
END_TEST

START_TEST(powers_and_their_neighbours_round_trip) {
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        double values[] = {ldexp(1, exponent), pow(10, exponent % 309)};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            check_write(values[i]);
            check_write(nextafter(values[i], 0));
            check_write(nextafter(values[i], INFINITY));
        }
    }
    check_write(DBL_MAX);
}
END_TEST

START_TEST(random_text_reads_as_strtod_reads_it) {
    struct random random = {2};
    for (size_t i = rounds(); i > 0; i--) {
        char text[128];
        double value = ldexp(random_uniform(&random), (int)random_below(&random, 2090) - 1070);
        long double halfway = ((long double)value + nextafter(value, INFINITY)) / 2;
        snprintf(text, sizeof text, "%.*Le", (int)random_below(&random, 40), halfway);
        check_read(text);
        snprintf(text, sizeof text, "-%.*f", (int)random_below(&random, 25), random_uniform(&random) * 1000);
        check_read(text);
    }
}
END_TEST

START_TEST(edges_read_as_strtod_reads_them) {
    static const char *const texts[] = {"0",
                                        "-0",
                                        "+5",
                                        ".5",
                                        "5.",
                                        "1e",
                                        "1e+",
                                        "1E5x",
                                        "9007199254740993",
                                        "1e23",
                                        "18446744073709551616",
                                        "123456789012345678901234567890",
                                        "1e400",
                                        "1e-400",
                                        "0e999999999999999999999",
                                        "1e-99999999999999999999",
                                        "4.9e-324",
                                        "2.2250738585072011e-308",
                                        "0.000000000000000000000000000001"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_read(texts[i]);
    char tie[2100];
    snprintf(tie, sizeof tie, "9007199254740993.%02000d", 1); /* The last digit breaks the tie. */
    check_read(tie);
    double value;
    ck_assert(!number_read(".", '.', &value) && !number_read("-", '.', &value) &&
              !number_read("nan", '.', &value));
    ck_assert(*number_read("-12,5", ',', &value) == '\0' && value == -12.5);
}
END_TEST

START_TEST(numbers_are_written_as_people_expect) {
    static const char *const texts[] = {"0.0",
                                        "-0.0",
                                        "0.1",
                                        "1.0",
                                        "-12.5",
                                        "100.0",
                                        "0.0001",
                                        "1e-05",
                                        "1e+16",
                                        "1e+23",
                                        "1000000000000000.0",
                                        "0.30000000000000004",
                                        "5e-324",
                                        "1.7976931348623157e+308"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char text[NUMBER_TEXT_SIZE];
        text[number_write(strtod(texts[i], NULL), text)] = '\0';
        ck_assert_str_eq(text, texts[i]);
    }
}
END_TEST

START_TEST(random_moments_agree_with_the_c_library) {
    struct random random = {3};
    for (size_t i = 0; i < 20000; i++) {
        time_t seconds = (time_t)random_below(&random, 280000000000) - 30000000000;
        struct tm tm;
        char text[DATE_TEXT_SIZE], again[DATE_TEXT_SIZE];
        strftime(text, sizeof text, seconds % 86400 ? "%Y-%m-%dT%H:%M:%SZ" : "%Y-%m-%d",
                 gmtime_r(&seconds, &tm));
        double days;
        if (!date_read(text, DATE_PLAIN, &days) || days != (double)seconds / 86400 ||
            !date_write(days, again) || strcmp(text, again) != 0)
            ck_abort_msg("%s does not round-trip", text);
    }
}
END_TEST

START_TEST(each_spelling_of_a_date_is_the_same_day) {
    static const struct {
        const char *text;
        double seconds; /* after the start of 2024-01-31 UTC */
    } dates[] = {{"2024-01-31", 0},
                 {"2024/1/31", 0},
                 {"2024.01.31", 0},
                 {"31 Jan 2024", 0},
                 {"31-JAN-2024", 0},
                 {"January 31, 2024", 0},
                 {"2024-Jan-31", 0},
                 {"31.01.2024", 0},
                 {"2024-01", -30 * 86400},
                 {"Jan 2024", -30 * 86400},
                 {"01/2024", -30 * 86400},
                 {"2024-01-31 06:30", 23400},
                 {"2024-01-31T06:30:15.25Z", 23415.25},
                 {"2024-01-31T06:30:00+05:30", 3600},
                 {"2024-01-31 06:30:00 -0100", 27000},
                 {"2024-01-31T06+02", 14400},
                 {"31 Jan 2024 12:30 AM", 1800},
                 {"31/01/2024 1:30:00 pm UTC", 48600},
                 {"20240131T063000Z", 23400},
                 {"2024-01-30T24:00", 0}};
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        double days = 0;
        ck_assert_msg(date_read(dates[i].text, DATE_DAY_FIRST, &days), "%s", dates[i].text);
        ck_assert_msg(days == (19753 * 86400.0 + dates[i].seconds) / 86400, "%s", dates[i].text);
    }
}
END_TEST

START_TEST(what_is_no_date_is_refused) {
    static const char *const texts[] = {"",
                                        "2024",
                                        "2024-",
                                        "2024-13",
                                        "2024.01",
                                        "2023-02-29",
                                        "1900-02-29",
                                        "2024-04-31",
                                        "2024-01-31T25:00",
                                        "2024-01-31T",
                                        "2024-01-31 12:60",
                                        "2024-01-31 12:00 EST",
                                        "2024-01-31x",
                                        "31/01/24",
                                        "01/31/2024",
                                        "31 Ja 2024",
                                        "Jan",
                                        "1",
                                        "1-2",
                                        "20240131",
                                        "2024-01-31 13:00 pm",
                                        "2024-01/31",
                                        "2024-031"};
    double days;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        ck_assert_msg(!date_read(texts[i], DATE_DAY_FIRST, &days), "%s", texts[i]);
    ck_assert(!date_read("01/02/2024", DATE_PLAIN, &days));
    ck_assert(!date_read_as("30/02/24", "%d/%m/%y", &days));
    ck_assert(!date_from_digits(19580230, &days) && !date_from_digits(19580329.5, &days));
    ck_assert(date_from_digits(197001021200, &days) && days == 1.5);
}
END_TEST

void add_tests(TCase *tests) {
    number_init();
    tcase_add_test(tests, random_doubles_round_trip_in_the_fewest_digits);
    tcase_add_test(tests, powers_and_their_neighbours_round_trip);
    tcase_add_test(tests, random_text_reads_as_strtod_reads_it);
    tcase_add_test(tests, edges_read_as_strtod_reads_them);
    tcase_add_test(tests, numbers_are_written_as_people_expect);
    tcase_add_test(tests, random_moments_agree_with_the_c_library);
    tcase_add_test(tests, each_spelling_of_a_date_is_the_same_day);
    tcase_add_test(tests, what_is_no_date_is_refused);
}
