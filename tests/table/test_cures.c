/* Tables that were once misread. Each is now read rightly, or refused with cures that are tried here. */
#include "base/util.h"
#include "support/decoded.h"

#include <stdio.h>
#include <stdlib.h>

/* What a fit makes of a table, once any cure is added to its query string. */
struct outcome {
    const char *cure;
    size_t n, d;
    double x, y; /* the last input and the target, in the first row */
};

struct table {
    const char *body; /* or the name of a file in cases/ */
    const char *refusal;
    struct outcome outcomes[2];
};

static const struct table TABLES[] = {
    {"id-column", NULL, {{"", 40, 2, 0.037283, -1.01508}}},
    {"year-index", NULL, {{"", 60, 2, 1, 15.1}}},
    {"error-column-last", NULL, {{"", 60, 1, 0, 15.1}}},
    {"fred-dot", NULL, {{"", 18, 1, 18687, 49.6}}},
    {"giss-stars", NULL, {{"", 19, 1, 2000, 49.6}}},
    {"yyyymm", NULL, {{"", 120, 1, 14610, 0.081}}},
    {"yyyymmdd-day", NULL, {{"", 110, 1, 19662, 0.065}}},
    {"r-write-table", NULL, {{"", 40, 2, 0.0373, -1.0151}}},
    {"world-bank", NULL, {{"", 20, 1, 49.6, 99.2}}},
    {"usgs-rdb", NULL, {{"", 20, 1, 18687, 49.6}}},
    {"penalty", NULL, {{"", 40, 2, 0.950464, 0.167693}}},
    {"code-200",
     "suspected_missing_code",
     {{"missing=-200", 56, 1, 0, 15.1}, {"missing=none", 60, 1, 0, 15.1}}},
    {"netcdf-fill", "suspected_missing_code", {{"missing=9.96921e36", 57, 1, 0, 15.1}}},
    {"one-999",
     "suspected_missing_code",
     {{"missing=-999", 59, 1, 0, 15.1}, {"missing=none", 60, 1, 0, 15.1}}},
    {"date-serial",
     "ambiguous_date",
     {{"date_format=excel", 40, 1, -4296, 316.1}, {"date_format=none", 40, 1, 21273, 316.1}}},
    {"numeric-header",
     "ambiguous_header",
     {{"header=true", 30, 3, 0.5447, 101.0094}, {"header=false", 31, 3, 650, 750}}},
    {"pandas-01", "ambiguous_header", {{"header=true", 60, 1, 1, 115.1}, {"header=false", 61, 1, 0, 1}}},
    {"empty-last", "ambiguous_column", {{"y=2", 30, 2, 0.659, 0.545}}},
    {"geoeas", "ambiguous_header", {{"skip=5", 40, 2, 0.0373, -1.0151}}},
    {"t,y\n19580329,1\n19580405,2\n",
     "ambiguous_date",
     {{"date_format=%Y%m%d", 2, 1, -4296, 1}, {"date_format=none", 2, 1, 19580329, 1}}},
    {"t,y\n201001,1\n201002,2\n", "ambiguous_date", {{"date_format=%Y%m", 2, 1, 14610, 1}}},
    {"date,y\n19580329,1\n19580431,2\n", "invalid_date", {{"date_format=none", 2, 1, 19580329, 1}}},
    {"t,y\n01/02/1970,1\n01/03/1970,2\n",
     "ambiguous_date",
     {{"date_format=%d/%m/%Y", 2, 1, 31, 1}, {"date_format=%m/%d/%Y", 2, 1, 1, 1}}},
    {"t,y\n13/02/70,1\n14/02/70,2\n", "invalid_date", {{"%d/%m/%y", 2, 1, 43, 1}}},
    {"t,flux,sigma\n1,5,0.1\n2,6,0.2\n",
     "ambiguous_column",
     {{"y=sigma", 2, 2, 5, 0.1}, {"y=flux", 2, 1, 1, 5}}},
    {"a,b,kind\n1,5,p\n2,6,q\n3,7,r\n4,8,p\n", "too_many_classes", {{"y=b", 4, 2, 0, 5}}},
    {",u,y\n100,7,1\n200,8,2\n300,6,3\n400,5,4\n500,9,5\n",
     "ambiguous_column",
     {{"x=u", 5, 1, 7, 1}, {"x=0,u", 5, 2, 7, 1}}},
    {"doors,y\n2,1\n3,2\n4,3\n5more,4\n", "not_a_number", {{"categories=doors", 4, 1, 0, 1}}},
    {"a,y\n1,2\n3,abc\n4,5\n", "not_a_number", {{"missing=abc", 2, 1, 1, 2}}},
    {"price,y\n$10,1\n$12,2\n$15,3\n", "not_a_number", {{"categories=price", 3, 1, 0, 1}}},
    {"name,y\nann,1\nbo,2\ncy,3\ndi,4\ned,5\n", "too_few_columns", {{"categories=name", 5, 1, 0, 1}}},
    {"a,y\n\"1,200\",2\n900,3\n", "ambiguous_number", {{"decimal=comma", 2, 1, 1.2, 2}}},
    {"a;y\n1.200;2\n900;3\n", "ambiguous_number", {{"decimal=point", 2, 1, 1.2, 2}}},
    {"Results\n1,5\n2,6\n", "ambiguous_header", {{"skip=1", 2, 1, 1, 5}}},
    {"Run 7\n1,oops\n2,3\n4,5\n",
     "ambiguous_header",
     {{"header=true&skip=1", 2, 1, 2, 3}, {"skip=2", 2, 1, 2, 3}}},
    {"label,a,y\nred,1,2\n#12,3,4\n# 13,0,0\nred,5,6\n#12,7,8\n", NULL, {{"", 4, 2, 1, 2}}},
    {"a,y\n#1,2\n3,4\n#5,6\n7,8\n", NULL, {{"", 2, 1, 3, 4}}},
    {"row,2000,2001,2002\n1,5.5,6,7\n2,8,9,1\n", NULL, {{"", 2, 2, 6, 7}}},
    {"a,y\nm,kg\n1,2\n3,4\n", NULL, {{"", 2, 1, 1, 2}}},
    {"t,y\n1970Q2,1\n1970-Q3,2\nQ4 1970,3\n1971 Q1,4\n", NULL, {{"", 4, 1, 90, 1}}},
    {"t,y\n1970M02,1\n1970 Mar,2\n", NULL, {{"", 2, 1, 31, 1}}},
    {"t,y\n2020-W53,1\n2021-W01-3,2\n", NULL, {{"", 2, 1, 18624, 1}}},
    {"t,y\n6:30 pm,1\n07:15:30,2\n", NULL, {{"", 2, 1, 18.5, 1}}},
};

static char *read_case(const char *name) {
    FILE *file = strchr(name, '\n') ? NULL : fopen(phrase("tests/table/cases/%s.csv", name).text, "r");
    char *text = NULL;
    if (!file)
        return strdup(name);
    ck_assert_int_gt(getdelim(&text, &(size_t){0}, '\0', file), 0);
    fclose(file);
    return text;
}

START_TEST(each_is_read_rightly_or_refused_with_cures_that_work) {
    const struct table *table = &TABLES[_i];
    char *body = read_case(table->body);
    for (const struct outcome *o = table->outcomes; o < table->outcomes + 2 && o->cure; o++) {
        if (table->refusal)
            expect_fit_refused(CSV(NULL, body), phrase("%s|%s", table->refusal, o->cure).text);
        struct fit_request fit =
            fitted(CSV(phrase("%s%s", *o->cure == '%' ? "date_format=" : "", o->cure).text, body));
        const struct gp_data *data = &fit.rows.kept.data;
        ck_assert_msg(data->n == o->n && data->d == o->d && data->x[data->d - 1] == o->x &&
                          data->y[0] == o->y,
                      "%.40s with %s: %zu x %zu, from %.17g and %.17g", table->body, o->cure, data->n,
                      data->d, data->x[data->d - 1], data->y[0]);
        fit_request_clear(&fit);
    }
    free(body);
}
END_TEST

/* A table, the advice that it draws, and the table with that advice followed. */
static const char *const EDITS[][3] = {
    {"a,y\n,kg\n1,2\n3,4\n", "start it with \"# \"", "a,y\n# ,kg\n1,2\n3,4\n"},
    {"k,y\np,2\nq,4\nsee below\n", "start a note with \"# \"", "k,y\np,2\nq,4\n# see below\n"},
    {"a,y\n1,2\n3,4\n#DIV/0!,5\n", "leave the cell empty", "a,y\n1,2\n3,4\n,5\n"},
    {"a,y\n1,2\n3,4\n5,inf\n", "leave the cell empty", "a,y\n1,2\n3,4\n5,\n"},
    {"a,y\n1,2\n3,4\n5\n", "write NA", "a,y\n1,2\n3,4\n5,NA\n"},
    {"a,y\n1,5,2\n3,4\n", "separate by semicolons", "a;y\n1,5;2\n3;4\n"},
    {"k,y\nr,2\np, q,4\n", "put quotes round", "k,y\nr,2\n\"p, q\",4\n"},
};

START_TEST(an_advised_edit_works) {
    expect_fit_refused(CSV(NULL, EDITS[_i][0]), EDITS[_i][1]);
    struct fit_request fit = fitted(CSV(NULL, EDITS[_i][2]));
    ck_assert_uint_eq(fit.rows.kept.data.n, 2);
    expect_values(fit.rows.kept.data.y, 2, 4);
    fit_request_clear(&fit);
}
END_TEST

START_TEST(a_second_code_is_added_to_the_first) {
    const char *body = "t,y\n1,3\n2,-999\n3,4\n4,-999\n5,n.d.\n6,5\n";
    expect_fit_refused(CSV("missing=n.d.", body), "missing=n.d.,-999;|missing=n.d.,none");
    struct fit_request gaps = fitted(CSV("missing=n.d.,-999", body)),
                       data = fitted(CSV("missing=n.d.,none", body));
    ck_assert(gaps.rows.kept.data.n == 3 && data.rows.kept.data.n == 5);
    fit_request_clear(&gaps);
    fit_request_clear(&data);
}
END_TEST

START_TEST(an_index_before_headerless_points_is_not_taken_for_an_input) {
    char *body = read_case("headerless-predict");
    struct model *model = modelled(CSV(NULL, body)), *series = modelled(CSV(NULL, "t,y\n0,5\n1,6\n"));
    expect_predict_refused(to_model(model, CSV("model=m", "0,0.3,0.9\n")), "ambiguous_column|x=1,2;|x=0,1");
    struct predict_request indexed = asked(to_model(model, CSV("model=m&x=1,2", "0,0.3,0.9\n")));
    struct predict_request steps = asked(to_model(series, CSV("model=m", "0,5.5\n1,6.5\n")));
    expect_values(indexed.query.x, 0.3, 0.9);
    expect_values(steps.query.x, 0, 1);
    predict_request_clear(&indexed);
    predict_request_clear(&steps);
    model_release(model);
    model_release(series);
    free(body);
}
END_TEST

START_TEST(a_date_format_is_right_or_refused) {
    static const char *const ignored[] = {"%Y-%W", "%G-W%V-%u", "%Y-%m-%d %H:%M %Z", "%Y-%m-%d %H:%M %p",
                                          "%Y-%m-%d %I:%M"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        expect_fit_refused(CSV(phrase("date_format=%s", ignored[i]).text, "t,y\n2024-05,1\n"),
                           "invalid_date date_format: date_format has");
    struct fit_request weeks = fitted(CSV("date_format=%Y w%W d%w", "t,y\n2024 w05 d1,1\n2024 w06 d3,2\n"));
    struct fit_request zone = fitted(CSV("date_format=%d.%m.%Y %I %p UTC", "t,y\n02.01.1970 06 PM UTC,1\n"));
    expect_values(weeks.rows.kept.data.x, 19751, 19760);
    expect_values(zone.rows.kept.data.x, 1.75);
    fit_request_clear(&weeks);
    fit_request_clear(&zone);
    expect_fit_refused(CSV(NULL, "t,y\n2020-W53,1\n2021-W53,2\n"), "invalid_date|row 3");
}
END_TEST

START_TEST(names_tell_longitude_from_latitude) {
    char *body = read_case("lat-lon-order");
    struct fit_request fit = fitted(CSV(NULL, body)), other = fitted(CSV(NULL, "lat_ms,long,y\n120,3,1\n"));
    ck_assert(fit.columns.geographic && fit.columns.latitude == 0 && fit.columns.longitude == 1);
    ck_assert(!other.columns.geographic);
    fit_request_clear(&fit);
    fit_request_clear(&other);
    free(body);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_is_read_rightly_or_refused_with_cures_that_work, 0, COUNT_OF(TABLES));
    tcase_add_loop_test(tests, an_advised_edit_works, 0, COUNT_OF(EDITS));
    tcase_add_test(tests, a_second_code_is_added_to_the_first);
    tcase_add_test(tests, an_index_before_headerless_points_is_not_taken_for_an_input);
    tcase_add_test(tests, a_date_format_is_right_or_refused);
    tcase_add_test(tests, names_tell_longitude_from_latitude);
}
