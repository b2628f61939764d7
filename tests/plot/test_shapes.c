/* Ticks, contours and text, with no model. */
#include "base/random.h"
#include "base/util.h"
#include "plot/axis.h"
#include "plot/contour.h"
#include "support/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    struct range range;
    bool dates;
    const char *labels;
} AXES[] = {
    {{-0.32, 0.35}, false, "-0.3 -0.2 -0.1 0.0 0.1 0.2 0.3"},
    {{310, 375}, false, "310 320 330 340 350 360 370"},
    {{0, 6.5e-9}, false, "0 1e-9 2e-9 3e-9 4e-9 5e-9 6e-9"},
    {{0, 3.1e12}, false, "0 0.5e12 1.0e12 1.5e12 2.0e12 2.5e12 3.0e12"},
    {{1700000000, 1700000004}, false, "1700000000 1700000001 1700000002 1700000003 1700000004"},
    {{-4296, 11685}, true, "1960 1965 1970 1975 1980 1985 1990 1995 2000"},
    {{19723, 19880}, true, "2024-01 2024-02 2024-03 2024-04 2024-05 2024-06"},
    {{19720, 19746}, true, "2024-01-01 2024-01-08 2024-01-15 2024-01-22"},
    {{19781.7, 19782.6}, true, "2024-02-29 00:00 12:00"},
    {{1e9, 7e9}, true, "1e9 2e9 3e9 4e9 5e9 6e9 7e9"},
};

START_TEST(ticks_are_round) {
    struct ticks ticks;
    ticks_choose(&ticks, AXES[_i].range, AXES[_i].dates, 440, true);
    char joined[MAX_TICKS * LABEL_SIZE + 2] = " ", *end = joined;
    for (size_t i = 0; i < ticks.count; i++)
        end = stpcpy(stpcpy(end, " "), ticks.labels[i]);
    ck_assert_str_eq(joined + 1, AXES[_i].labels);
}

START_TEST(labels_say_where_they_stand_at_any_scale) {
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        double centre = random_normal(&random) * pow(10, 170 * random_uniform(&random) - 85);
        double width = fabs(centre) * pow(10, 2 - 17 * random_uniform(&random));
        struct range range = range_padded((struct range){centre, centre + width}, 0);
        struct ticks ticks;
        ticks_choose(&ticks, range, false, 800, round % 2);
        bool right = ticks.count >= 2;
        for (size_t i = 0; i < ticks.count; i++) {
            double share = range_share(range, ticks.values[i]);
            right = right && share > -0.01 && share < 1.01 &&
                    fabs(range_share(range, strtod(ticks.labels[i], NULL)) - share) < 0.01;
        }
        ck_assert_msg(right, "from %.17g to %.17g, starting with %s", range.low, range.high, ticks.labels[0]);
    }
}

/* By the shoelace formula; a hole runs the other way round. */
static double area_of_path(const char *markup) {
    double twice = 0;
    for (char *at = strchr(strstr(markup, " d=\""), 'M'); at; at = strchr(at, 'M')) {
        double x = 0, y = 0;
        for (at = strchr(at, 'l') + 1; *at != 'z';) {
            double across = strtod(at, &at), down = strtod(at, &at);
            twice += y * across - x * down;
            x += across;
            y += down;
        }
    }
    return twice / 2 / 100;
}

START_TEST(contours_enclose_the_right_area) {
    enum { SIDE = 101 };
    static double values[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) {
        int column = i % SIDE - 50, row = i / SIDE - 50;
        double radius = hypot(column, row);
        values[i] = _i == 0   ? 30 - radius
                    : _i == 1 ? radius - 30
                    : _i == 2 ? 10 - fabs(radius - 30)
                              : column + row + 0.5;
    }
    const double areas[] = {M_PI * 900, 1e4 - M_PI * 900, M_PI * (1600 - 400), 1e4 - 99.5 * 99.5 / 2};
    struct svg svg;
    svg_open(&svg, 100, 100);
    contour_fill(&svg, &(struct grid){SIDE, values}, (struct box){0, 0, 100, 100}, 0, "red");
    char *markup = svg_close(&svg, &(size_t){0});
    assert_close(area_of_path(markup), areas[_i], 2e-3);
    free(markup);
}

START_TEST(text_stays_text) {
    struct svg svg;
    svg_open(&svg, 100, 100);
    svg_text(&svg, 0, 0, TEXT_START, "<a>&\"\x01\xef\xbf\xbfé\xff", INFINITY);
    svg_text(&svg, 0, 0, TEXT_START, "aéééééééééééz", 50);
    char *markup = svg_close(&svg, &(size_t){0});
    ck_assert_ptr_nonnull(strstr(markup, ">&#60;a&#62;&#38;&#34;  é\xef\xbf\xbd</text>"));
    ck_assert_ptr_nonnull(strstr(markup, ">aééé…éz</text>"));
    free(markup);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, ticks_are_round, 0, COUNT_OF(AXES));
    tcase_add_test(tests, labels_say_where_they_stand_at_any_scale);
    tcase_add_loop_test(tests, contours_enclose_the_right_area, 0, 4);
    tcase_add_test(tests, text_stays_text);
}
