/* plot.svg from the real daemon. */
#include "base/random.h"
#include "support/daemon.h"
#include "support/suite.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct reply drawn;

static void forget_picture(void) {
    reply_clear(&drawn);
    drawn = (struct reply){0};
}

static void draw(const char *query) {
    char path[160];
    snprintf(path, sizeof path, "/models/m/plot.svg%s", query);
    forget_picture();
    drawn = daemon_get(daemon_shared(), path);
    ck_assert_msg(drawn.status == 200, "%s", drawn.body);
    ck_assert(reply_has_header(&drawn, "Content-Type: image/svg+xml"));
    ck_assert(!strstr(drawn.body, "nan") && !strstr(drawn.body, "inf"));
}

static size_t count_of(const char *text) {
    size_t count = 0;
    for (const char *at = drawn.body; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void fit_table(const char *path, const char *table) {
    struct call call = {.path = path, .headers = LIST("Content-Type: text/csv"), .body = table};
    expect_status(daemon_call(daemon_shared(), call), 200);
}

static void fit_waves(size_t n, size_t d) {
    double *x = calloc(n * (d + 1), sizeof *x), *y = x + n * d;
    struct random random = {1};
    for (size_t i = 0; i < n * d; i++)
        y[i / d] += sin(6 * (x[i] = random_uniform(&random)));
    json_t *body = json_pack("{ss so so sf s{ss sf sf}}", "model", "m", "x", json_numbers(x, n, d), "y",
                             json_numbers(y, n, 0), "noise_variance", 0.01, "kernel", "type", "matern32",
                             "variance", 1.0, "length_scale", 0.5);
    expect_status(daemon_post_json(daemon_shared(), "/fit", body), 200);
    free(x);
}

/* The number after the `index`-th `text`. */
static double number_after(const char *from, const char *text, int index) {
    for (int i = 0; i <= index; i++) {
        ck_assert_ptr_nonnull(from = strstr(from, text));
        from += strlen(text);
    }
    return strtod(from, NULL);
}

/* The two dots give the vertical scale. Far from them the posterior is the prior: mean 1, variance 4. */
START_TEST(the_bands_are_where_the_numbers_say) {
    expect_status(daemon_post(daemon_shared(), "/fit",
                              "{'model':'m','x':[0,1],'y':[0,1],'mean':1,'noise_variance':5,"
                              "'kernel':{'type':'matern32','variance':4,'length_scale':1}}"),
                  200);
    draw("?from=-50&to=50");
    double zero = number_after(drawn.body, "cy=\"", 0), unit = number_after(drawn.body, "cy=\"", 1) - zero;
    const char *outer = strstr(drawn.body, "<polygon"), *inner = strstr(outer + 1, "<polygon");
    assert_close((number_after(outer, ",", 0) - zero) / unit, 1 - 1.96 * 3, 0.01);
    assert_close((number_after(inner, ",", 0) - zero) / unit, 1 - 1.96 * 2, 0.01);
    assert_close((number_after(strstr(inner, "<polyline"), ",", 0) - zero) / unit, 1, 0.01);
}

START_TEST(dates_are_drawn_and_chosen_as_dates) {
    fit_table("/fit?model=m", "day,<b>&level\n2020-01-01,1\n2020-03-01,3\n2020-06-01,2\n2020-09-01,4\n");
    draw("");
    ck_assert(count_of(">2020-04<") && count_of("<circle") == 4 && count_of(">day<"));
    ck_assert(count_of("&#60;b&#62;&#38;level") && !count_of("<b>"));
    const char *const ranges[] = {"?from=2020-05-01&to=2030-01-01", "?from=20200501&to=2030"};
    for (size_t i = 0; i < 2; i++) {
        draw(ranges[i]);
        ck_assert(count_of(">2029<") && !count_of(">2031<") && count_of("<circle") == 2);
    }
}

START_TEST(an_output_is_chosen_by_name_or_index) {
    fit_table("/fit?model=m&y=small,large", "t,small,large\n0,0.1,5000\n1,0.3,7000\n2,0.2,9000\n");
    draw("");
    ck_assert(count_of(">small<") && !count_of(">8000<"));
    const char *const choices[] = {"?output=large", "?output=1"};
    for (size_t i = 0; i < 2; i++) {
        draw(choices[i]);
        ck_assert(count_of(">large<") && count_of(">8000<"));
    }
    expect_error(daemon_get(daemon_shared(), "/models/m/plot.svg?output=big"), 400, "small, large");
}

START_TEST(bad_ranges_are_named) {
    fit_waves(10, 1);
    const char *const cases[][2] = {{"from=soon", "a number"}, {"from=5", "before"},
                                    {"to=1e99", "within"},     {"to=1,2", "each input"},
                                    {"form=0", "\"from\""},    {"from=1&to=1", "before"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char path[64];
        snprintf(path, sizeof path, "/models/m/plot.svg?%s", cases[i][0]);
        expect_error(daemon_get(daemon_shared(), path), 400, cases[i][1]);
    }
    expect_error(daemon_get(daemon_shared(), "/models/absent/plot.svg"), 404, "absent");
}

START_TEST(two_inputs_give_two_maps) {
    fit_waves(30, 2);
    draw("?to=,2");
    ck_assert(count_of(">Mean of y<") && count_of(">Standard deviation of y<") && count_of(">x[1]<"));
    ck_assert_uint_eq(count_of("<circle"), 60);
    ck_assert_uint_ge(count_of("evenodd"), 16);
}

START_TEST(more_inputs_give_slices_and_leave_one_out) {
    fit_waves(40, 5);
    draw("");
    ck_assert_uint_eq(count_of("<polyline"), 5);
    ck_assert_uint_eq(count_of("<circle"), 40);
    struct reply loo = daemon_get(daemon_shared(), "/models/m/loo");
    assert_close(number_after(drawn.body, "squared error: ", 0), reply_number(&loo, "rmse"), 1e-3);
    reply_clear(&loo);
}

/* Past the size at which the two maps get different grids. */
START_TEST(large_sets_are_thinned) {
    fit_waves(3500, 2);
    draw("");
    ck_assert(count_of("3500 rows, 1500 shown") && count_of("<circle") == 1500);
    ck_assert_uint_ge(count_of("evenodd"), 16);
}

START_TEST(a_single_row_can_be_drawn) {
    fit_waves(1, _i);
    draw("");
    ck_assert_uint_ge(count_of("</text>"), 10);
}

static void fit_shops(const char *path) {
    char table[4096] = "shop,kind,size,sales\n";
    for (int i = 0; i < 60; i++)
        snprintf(table + strlen(table), sizeof table - strlen(table), "%s,%s,%.0d,%g\n", i % 2 ? "A&B" : "C",
                 i % 3 ? "<a very long name for a kind of shop>" : "stall", i % 17,
                 5 * (i % 3 > 0) + i % 17 + sin(i));
    fit_table(path, table);
}

START_TEST(categories_are_named_as_text_in_every_view) {
    static const char *const views[] = {"", "?view=effects"};
    fit_shops("/fit?model=m");
    draw(views[_i]);
    ck_assert(count_of(">A&#38;B<") == 1 && count_of(">&#60;a very") == 1 && count_of(">stall<") == 1);
    ck_assert_uint_eq(count_of("<polyline"), 1);
    expect_error(daemon_get(daemon_shared(), "/models/m/plot.svg?view=components"), 422, "only a series");
    expect_error(daemon_get(daemon_shared(), "/models/m/plot.svg?view=effect"), 400, "effects");
}

START_TEST(a_group_is_named_in_the_title) {
    fit_shops("/fit?model=m&group=shop");
    draw("?view=checks");
    ck_assert(count_of(">m: C<") && count_of("<circle") == 30 && count_of(">the plain model<"));
    draw("?group=A%26B");
    ck_assert(count_of(">m: A&#38;B<"));
    expect_error(daemon_get(daemon_shared(), "/models/m/explain"), 400, "group=C");
}

START_TEST(a_series_has_components_and_a_forecast_to_check) {
    char table[4096] = "day,y\n";
    for (int i = 0; i < 56; i++)
        snprintf(table + strlen(table), sizeof table - strlen(table), "2024-%02d-%02d,%d\n", 2 + i / 29,
                 1 + i % 29, i + 3 * (i % 7));
    fit_table(
        "/fit?model=m&mean=linear&noise_variance=0.1&kernel=%7B%22type%22:%22periodic%22,%22period%22:7%7D",
        table);
    draw("?view=components");
    ck_assert(count_of(">trend<") && count_of(">every 7 days<") && count_of(">the rest<") &&
              count_of("<circle") == 56);
    draw("?view=checks");
    ck_assert(count_of("The last 9 are forecast") && count_of("<circle") == 18);
}

START_TEST(a_horizon_extends_the_axis) {
    fit_table("/fit?model=m&kernel=matern32", "day,y\n2020-01-01,1\n2021-01-01,3\n2022-01-01,2\n");
    draw("?horizon=5");
    ck_assert(count_of(">2027<") && !count_of(">2028<"));
    expect_error(daemon_get(daemon_shared(), "/models/m/plot.svg?horizon=0"), 400, "whole number");
    expect_error(daemon_get(daemon_shared(), "/models/m/plot.svg?horizon=1&to=2030"), 400, "either");
}

START_TEST(a_series_with_other_inputs_is_drawn_through_its_rows) {
    fit_table("/fit?model=m&kernel=matern32",
              "price,day,y\n5,2020-01-03,1\n7,2020-01-01,3\n4,2020-01-02,2\n");
    draw("");
    ck_assert(count_of("<polyline") == 1 && count_of("<circle") == 3 && count_of(">day<"));
    /* The line starts above the second row, which is the earliest. */
    assert_close(number_after(strstr(drawn.body, "<polyline"), "points=\"", 0),
                 number_after(drawn.body, "cx=\"", 1), 0.01);
}

START_TEST(a_number_and_a_category_give_a_panel_for_each_level) {
    fit_shops("/fit?model=m&kernel=matern32&x=kind,size");
    draw("");
    ck_assert(count_of("<polyline") == 2 && count_of(">stall<") == 1 && count_of("<circle") == 56);
}

START_TEST(counts_are_drawn_as_rates) {
    fit_table("/fit?model=m&kernel=matern32&likelihood=poisson&exposure=hours",
              "t,hours,calls\n0,100,200\n1,400,800\n2,100,300\n");
    draw("");
    ck_assert(count_of(">calls / hours<") && count_of("<polygon") == 1 && !count_of(">800<"));
    assert_close(number_after(drawn.body, "cy=\"", 0), number_after(drawn.body, "cy=\"", 1), 0.01);
}

START_TEST(a_yes_or_no_is_checked_by_shares) {
    char table[1024] = "dose,cured\n";
    for (int i = 0; i < 60; i++)
        snprintf(table + strlen(table), sizeof table - strlen(table), "%d,%s\n", i * i,
                 i < 45 ? "no" : "yes");
    fit_table("/fit?model=m&kernel=matern32", table);
    draw("?view=checks");
    ck_assert(count_of("<circle") <= 10 && count_of("commoner class: 75.0%") && !count_of(">covered<"));
    ck_assert_double_gt(number_after(drawn.body, "class right: ", 0), 90);
}

START_TEST(a_wild_row_does_not_flatten_the_curve) {
    char table[1024] = "t,y\n";
    for (int i = 0; i < 60; i++)
        snprintf(table + strlen(table), sizeof table - strlen(table), "%d,%d\n", i, i == 9 ? 777 : i % 2);
    fit_table("/fit?model=m&mean=0&noise_variance=1&kernel=%7B%22variance%22:1e-6,%22length_scale%22:1%7D",
              table);
    draw("");
    ck_assert(count_of("<circle") == 59 && count_of(">777<") && !count_of(">100<"));
}

/* A veil is a path that starts with a move; an empty one has none. */
START_TEST(a_map_fades_only_away_from_the_data) {
    fit_waves(200, 2);
    draw("");
    ck_assert_uint_eq(count_of("fill=\"#fff\" d=\"M"), 0);
    draw("?to=5,5");
    ck_assert_uint_eq(count_of("fill=\"#fff\" d=\"M"), 4);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, forget_picture);
    tcase_add_test(tests, the_bands_are_where_the_numbers_say);
    tcase_add_test(tests, dates_are_drawn_and_chosen_as_dates);
    tcase_add_test(tests, an_output_is_chosen_by_name_or_index);
    tcase_add_test(tests, bad_ranges_are_named);
    tcase_add_test(tests, two_inputs_give_two_maps);
    tcase_add_test(tests, more_inputs_give_slices_and_leave_one_out);
    tcase_add_test(tests, large_sets_are_thinned);
    tcase_add_loop_test(tests, categories_are_named_as_text_in_every_view, 0, 2);
    tcase_add_test(tests, a_group_is_named_in_the_title);
    tcase_add_test(tests, a_series_has_components_and_a_forecast_to_check);
    tcase_add_test(tests, a_horizon_extends_the_axis);
    tcase_add_test(tests, a_series_with_other_inputs_is_drawn_through_its_rows);
    tcase_add_test(tests, a_number_and_a_category_give_a_panel_for_each_level);
    tcase_add_test(tests, counts_are_drawn_as_rates);
    tcase_add_test(tests, a_yes_or_no_is_checked_by_shares);
    tcase_add_test(tests, a_wild_row_does_not_flatten_the_curve);
    tcase_add_test(tests, a_map_fades_only_away_from_the_data);
    tcase_add_loop_test(tests, a_single_row_can_be_drawn, 1, 4);
}
