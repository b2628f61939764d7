/* Text tables as people save them: each gives the clean table's numbers, or a message with the place and the
 * cure. */
#include "base/util.h"
#include "support/decoded.h"

#include <stdio.h>
#include <stdlib.h>

/* Query string, then body. */
static const char *const SAME[][2] = {
    {NULL, "a,b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "a,b,y\r\n1.5,-2,30\r\n2.25,4,1000"},
    {NULL, "a,b,y\r1.5,-2,30\r\r\n2.25,4,1000\r"},
    {"x=a,b", "\xEF\xBB\xBF\"a\",b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "\"a, \"\"m\"\"\",\"b\nc\",\"y\"\n\"1.5\",\" -2 \",\"30\"\n\"2.25\", \"4\" ,\"1000\"\n"},
    {NULL, "a (m)\tb, c\ty\n1.5\t-2\t30\n2.25\t4\t1000\n"},
    {NULL, "     a    b     y\n  1.5   -2    30  \n  2.25   4  1000\n"},
    {NULL, "a;b;y\n1,5;-2;30\n2,25;4;1000\n"},
    {NULL, "1,5;-2;30\n2,250;4;1000\n"},
    {NULL, "a;b;y\n1.5;-2;30\n2.25;4;1000\n"},
    {NULL, "a\tb\ty\n1,5\t-2\t30\n2,25\t4\t1000\n"},
    {NULL, "1,5 -2 30\n2,25 4 1000\n"},
    {NULL, "a,b,y\n\"1,5\",-2,30\n\"2,25\",4,1000\n"},
    {NULL, "a | b | y\n1.5 | -2 | 30\n2.25 | 4 | 1000\n"},
    {NULL, "# it's 5\" wide; 1;2;3\n#\na,b,y\n1.5,-2,30\n  # 9,9,9\n2.25,4,1000\n#end"},
    {"x=a,b&y=y", "# a b y\n1.500000000000000000e+00 -2 3E1\n2.25 +4 1e3\n"},
    {NULL, "Run 7, second try\na,b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "Results,,\n,,\nExported,2024-01-31,\nRows,2,\n,,\na,b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "Results\n\n1.5,-2,30\n2.25,4,1000\n"},
    {"skip=1", "Results\n1.5,-2,30\n2.25,4,1000\n"},
    {"y=y", "inputs,,target\na,b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "\n\na,b,y\n\n1.5,-2,30\n   \n,,\n2.25,4,1000\n,,\n\n"},
    {NULL, "a,b,y,\n1.5,-2,30,\n2.25,4,1000,,\n"},
    {"y=2", "1.5,-2,30,\n2.25,4,1000,\n"},
    {NULL, ",a,b,y\n,1.5,-2,30\n,2.25,4,1000\n"},
    {NULL, ",a,b,y\n0,1.5,-2,30\n1,2.25,4,1000\n"},
    {NULL, "\"\",a,b,y\n\"Mazda\",1.5,-2,30\n\"Fiat\",2.25,4,1000\n"},
    {NULL, "Index,a,b,y\n7.0,1.5,-2,30\n1.0,2.25,4,1000\n"},
    {NULL, "#,a,b,y\n1,1.5,-2,30\n2,2.25,4,1000\n"},
    {"y=y", "a,b,y,\n1.5,-2,30,1\n2.25,4,1000,2\n"},
    {NULL, ",0,1,2\n0,1.5,-2,30\n1,2.25,4,1000\n"},
    {"header=true", "400,410,420\n1.5,-2,30\n2.25,4,1000\n"},
    {"x=t,410", "t,410,420\n1.5,-2,30\n2.25,4,1000\n"},
    {"x=a, b&y=y", " Y , B ,\"A \"\n30,-2,1.5\n1000,4,2.25\n"},
    {"x=2,1&y=0", "30,-2,1.5,run 1 of 2\n1000,4,2.25,5\" pipe\n"},
    {"x=[\"a,1\",1]&y=2", "\"a,1\",b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {"x=a,b&y=y", "note,a,b,y\n1 2 3 4 5 6 7 8 9,1.5,-2,30\nx;y,2.25,4,1000\n"},
    {NULL, "sep=;\na;b;y\n1.5;\xE2\x88\x92"
           "2;30\xC2\xA0\n2.25;4;1000\n"},
    {NULL, "```csv\na,b,y\n1.5,-2,30\n2.25,4,1000\n```\n"},
    {"kernel=matern32", "a,b,y\nNA,1,1\n1.5,-2,30\n1,,1\n1,1,nan\n#N/A,1,1\n2.25,4,1000\nnull,1,1\n"},
    {"kernel=matern32&missing=-99.99,?", "a,b,y\n1.5,-2,30\n1,?,1\n1,1,-99.990\n2.25,4,1000\n"},
    {NULL, "a, b, y\n1.5, -2, 30\n1, 1, \n2.25, 4, 1000\n"},
    {"x=\u00E9t\u00E9,b", "\u00C9T\u00C9,b,y\n1.5,-2,30\n2.25,4,1000\n"},
    {NULL, "Survey of the year 2024\na b y\n1.5 -2 30\n2.25 4 1000\n"},
    {"x=1,2&y=3", "Exported: 2024-01-31\n\nnote a b y\n\"p, q\" 1.5 -2 30\nr;s 2.25 4 1000\n"},
    {"decimal=comma", "a\tb\ty\n1,500\t-2\t30\n2,250\t4\t1000\n"},
};

START_TEST(each_spelling_gives_the_clean_numbers) {
    struct fit_request fit = fitted(CSV(SAME[_i][0], SAME[_i][1]));
    ck_assert_msg(fit.rows.kept.data.n == 2 && fit.rows.kept.data.d == 2 && fit.rows.kept.data.p == 1, "%s",
                  SAME[_i][1]);
    expect_values(fit.rows.kept.data.x, 1.5, -2, 2.25, 4);
    expect_values(fit.rows.kept.data.y, 30, 1000);
    ck_assert_uint_eq(fit.rows.warnings.count, fit.rows.skipped > 0);
    fit_request_clear(&fit);
}
END_TEST

/* 1 February and 1 March 2024, then a later day. */
static const char *const SAME_DATES[][2] = {
    {NULL, "t,y\n2024-02-01,1\n2024-03-01,2\n2024-03-13,3\n"},
    {NULL, "t,y\n2024-02,1\n2024-03,2\n2024-04,3\n"},
    {NULL, "2024/02/01 1\n2024/03/01 2\n2024/03/13 3\n"},
    {NULL, "t\ty\n1 Feb 2024\t1\n01 March 2024\t2\n13 Mar 2024\t3\n"},
    {NULL, "t,y\n2024-02-01T01:00:00+01:00,1\n2024-03-01 00:00,2\n2024-03-13T10:00Z,3\n"},
    {NULL, "t;y\n01.02.2024;1\n01.03.2024;2\n13.03.2024;3\n"},
    {NULL, "t,y\n2/1/2024 12:00 AM,1\n3/1/2024 12:00 AM,2\n3/13/2024 1:00 PM,3\n"},
    {NULL, ",y\n2024-02-01,1\n2024-03-01,2\n2024-03-13,3\n"},
    {NULL, "y,date\n1,20240201\n2,20240301\n3,20240313\n"},
    {NULL, "Date,y\n20240201,1\n20240301,2\n20240313,3\n"},
    {NULL,
     "\"t\" \"y\"\n\"2024-02-01 00:00\" \"1\"\n\"2024-03-01 00:00\" \"2\"\n\"2024-03-13 00:00\" \"3\"\n"},
    {"date_format=%Y%m%d", "t,y\n20240201,1\n20240301,2\n20240313,3\n"},
    {"date_format=%Y%m", "t,y\n202402,1\n202403,2\n202404,3\n"},
    {"date_format=%d/%m/%Y", "t,y\n01/02/2024,1\n01/03/2024 00:00,2\n01/04/2024,3\n"},
    {"date_format=%y-%j", "24-032,1\n24-061,2\n24-100,3\n"},
};

START_TEST(each_spelling_of_dates_gives_the_same_days) {
    struct fit_request fit = fitted(CSV(SAME_DATES[_i][0], SAME_DATES[_i][1]));
    ck_assert(fit.rows.kept.data.n == 3 && fit.rows.kept.data.d == 1 && fit.columns.dates &&
              fit.columns.dates[0]);
    expect_values(fit.rows.kept.data.x, 19754, 19783);
    fit_request_clear(&fit);
}
END_TEST

/* Query string, body, and what the message must hold. */
static const char *const REFUSED[][3] = {
    {NULL, "", "empty"},
    {NULL, "# only this\n\n", "empty"},
    {NULL, "a,y\n", "empty|no rows"},
    {NULL, "a,y\n1,2\n3,abc\n4,5\n", "not_a_number|row 3, column \"y\"|missing=abc"},
    {NULL, "a,y\nabc,2\n3,4\n4,5\n", "row 2, column \"a\""},
    {NULL, "a,y\n1,2\n#DIV/0!,3\n", "row 3, column \"a\"|spreadsheet's error"},
    {NULL, "a,y\n1,2\n#####,3\n", "row 3, column \"a\""},
    {NULL, "a,y\n1,-inf\n", "row 2, column \"y\"|infinity"},
    {NULL, "a,y\n1,1e999\n", "out_of_range|row 2, column \"y\""},
    {NULL, "a,y\n1,2\n2,3\nTotal,5\n", "row 4, column \"a\"|totals row; delete"},
    {"x=a", "id,a,y\np,1,2\nq,2,3\nTotal,3,5\n", "totals_row|row 4"},
    {NULL, "a,y\n1,2\n2,3\n3,1\n4,1\n5,1\n15,8\n", "totals_row|row 7"},
    {NULL, "a,y\n1,2\n\n3,4,5\n", "ragged_rows|row 4 has 3 fields|column 2 is extra"},
    {NULL, "a,b,y\n1,2,3\n4,5\n", "ragged_rows|row 3 has 2 fields|column 2 is missing"},
    {NULL, "a,b,y\n1,2\n4,5\n", "ragged_rows|row 2"},
    {NULL, "a,y\n1,5,2,5\n3,5,4,5\n", "ragged_rows|row 2|semicolons"},
    {NULL, "1,2\n3,4,5\n6,7,8\n", "ragged_rows|row 2"},
    {NULL, "a,y\n,kg\n1,2\n3,4\n", "row 2, column \"y\"|units"},
    {NULL, "1,oops\n2,3\n4,5\n", "ambiguous_header|row 1|header=true"},
    {NULL, "0,1,2\n0.5,0.25,1.5\n", "ambiguous_header|pandas"},
    {NULL, "y\n1,5\n2,5\n", "ambiguous_header|skip=1"},
    {NULL, "t,y\n01/02/2024,1\n01/03/2024,2\n", "ambiguous_date|row 2, column \"t\"|date_format=%d/%m/%Y"},
    {NULL, "t,y\n13/02/2024,1\n02/14/2024,2\n", "ambiguous_date|row 3, column \"t\""},
    {NULL, "t,y\n13/02/24,1\n14/02/24,2\n", "row 2, column \"t\"|date_format"},
    {NULL, "t,y\n2023-02-28,1\n2023-02-29,2\n", "invalid_date|row 3, column \"t\""},
    {NULL, "t,y\n2023-02-28,1\n45000,2\n", "invalid_date|row 3"},
    {"y=t", "y,t\n1,2024-01-01\n", "column \"t\"|only an input"},
    {NULL, "a,y\n1,2\na,y\n3,4\n", "row 3|repeats the header"},
    {NULL, ",a,y\n0,1,2\n1,2,3\n,3,5\n", "totals_row|row 4"},
    {"x=a", "id,a,y\np,1,2\nq,2,3\nMean,1.5,2.5\nSD,0.7,0.7\n", "totals_row|row 4"},
    {"date_format=%d/%m/%Y", "t,y\n13/02/24,1\n", "row 2, column \"t\"|date_format"},
    {NULL, "s,t,y\n13/02/2024,02/13/2024,1\n", "ambiguous_date|column \"t\""},
    {NULL, "1,23,45,6", "--data-binary"},
    {"date_format=%d-%b-%y", "t,y\n01/02/2024,1\n", "ambiguous_date"},
    {"date_format=%d.%m", "a,y\n1,2\n", "date_format:|no input"},
    {"date_format=DD/MM/YYYY", "a,y\n1,2\n", "date_format:|strptime"},
    {NULL, "a,y\n\"1,200\",2\n900,3\n", "ambiguous_number|row 2, column \"a\"|decimal=comma"},
    {NULL, "a;y\n1.200;2\n900;3\n", "ambiguous_number|row 2, column \"a\"|decimal=point"},
    {NULL, "a;y\n1.200;2,5\n1.300;3\n", "ambiguous_number|one decimal mark"},
    {NULL, "a,y\n\"1,200.5\",2\n1,3\n", "row 2, column \"a\"|thousands"},
    {NULL, "a,y\n1,(2)\n1,3\n", "row 2, column \"y\"|brackets"},
    {NULL, "a,y\n1,0x10\n1,3\n", "row 2, column \"y\""},
    {"x=a,b", "a,b,y\n1,,2\n3,,4\n", "column \"b\" has no values"},
    {NULL, "a,y\n1,2\n3,caf\xE9\n", "invalid_encoding|row 3, column 1|charset=windows-1252"},
    {"x=a&y=y", "a,y,note\n1,2,\"big\n3,4,\n5,6,\"small\"\n", "unclosed_quote|row 2, column 2"},
    {NULL, "a,y\n1,\"2\n", "unclosed_quote|row 2"},
    {NULL, "a,y1,23,4", "--data-binary"},
    {NULL, "{\"x\": [1], \"y\": [2]}", "application/json"},
    {NULL, "y\n1\n2\n", "too_few_columns"},
    {NULL, "t y\n1 315.7\n2 -99.99\n3 317.4\n4 -99.99\n",
     "suspected_missing_code|row 3, column \"y\"|missing=-99.99|missing=none"},
    {NULL, "t,y\n1,3\n9999,4\n2,5\n9999,6\n", "column \"t\"|missing=9999"},
    {"y=C02", "date,co2\n1,2\n", "unknown_column y:|\"co2\"?"},
    {"y=2", "a,y\n1,2\n", "unknown_column y:|0 to 1"},
    {"y=co2", "1,2\n", "unknown_column y:|no names"},
    {"x=y", "a,y\n1,2\n", "duplicate_column|y="},
    {"x=a", "a,a,y\n1,2,3\n", "duplicate_column x:"},
    {"x=a&x=b", "a,b,y\n1,2,3\n", "duplicate_field x:"},
    {"modle=a", "a,y\n1,2\n", "unknown_field modle:|\"model\"?"},
};

START_TEST(a_broken_table_names_the_place_and_the_cure) {
    expect_fit_refused(CSV(REFUSED[_i][0], REFUSED[_i][1]), REFUSED[_i][2]);
}
END_TEST

static void expect_kept(const char *query, const char *body, size_t n, size_t d, const char *warning) {
    struct fit_request fit = fitted(CSV(query, body));
    ck_assert_msg(fit.rows.kept.data.n == n && fit.rows.kept.data.d == d && !fit.columns.dates, "%s", body);
    ck_assert_str_eq(fit.rows.warnings.items[0].code, warning);
    fit_request_clear(&fit);
}

START_TEST(data_that_only_looks_odd_is_kept) {
    expect_kept("missing=none", "t,y\n1,3\n2,-999\n3,4\n4,-999\n", 4, 1, "");
    expect_kept(NULL, "t,y\n1,3\n2,999\n3,4\n", 3, 1, "suspected_missing_code");
    expect_kept(NULL, "t,y\n1,10\n2,99\n3,80\n4,99\n", 4, 1, "");
    expect_kept("date_format=none", "date,y\n19580329,1\n19580405,2\n", 2, 1, "");
    expect_kept(NULL, ",a,y\n1990,1,5\n1991,2,6\n", 2, 2, "");
    expect_kept("x=a", "grade,a,y\npoor,1,2\ngood,2,9\naverage,3,4\n", 3, 1, "");
    expect_kept(NULL, "1,2\n2,4\n3,6\n", 3, 1, "");
    expect_kept(NULL, "index,y\n1,5\n2,6\n", 2, 1, "");
    expect_kept(NULL, "index,a,y\n1.33,1,5\n1.5,2,6\n", 2, 2, "");
    expect_kept(NULL, "index,a,y\n3,1,5\n7,2,6\n3,3,7\n", 3, 2, "");
    expect_kept(NULL, "0,1\n1,2.5\n", 2, 1, "");
    expect_kept("x=a", "kind,a,y\ntotal,1,2\npart,2,3\ntotal,3,4\n", 3, 1, "");
}
END_TEST

START_TEST(the_content_type_names_the_charset) {
    static const char utf16[] = "\xFF\xFE"
                                "\xE9\0,\0y\0\n\0"
                                "1\0,\0"
                                "2\0\n";
    struct sent sents[] = {{.type = "Text/CSV; charset=\"windows-1252\"", .body = "\xE9,y\n1,2\n"},
                           {.type = "text/plain;charset=utf-16", .body = utf16, .size = sizeof utf16},
                           {.type = "text/tab-separated-values", .body = "\xC3\xA9\ty\n1\t2\n"}};
    for (size_t i = 0; i < COUNT_OF(sents); i++) {
        struct fit_request fit = fitted(sents[i]);
        ck_assert_str_eq(fit.columns.inputs[0], "\xC3\xA9");
        expect_values(fit.rows.kept.data.y, 2);
        fit_request_clear(&fit);
    }
    expect_fit_refused((struct sent){.type = "text/csv", .body = utf16 + 4, .size = sizeof utf16 - 4},
                       "charset=utf-16");
    expect_fit_refused((struct sent){.type = "text/csv; charset=klingon", .body = "1,2\n"},
                       "\"klingon\" is unknown");
}
END_TEST

static void expect_points(struct model *model, const char *query, const char *body, size_t rows, double a,
                          double b) {
    struct predict_request request = asked(to_model(model, CSV(query, body)));
    ck_assert_msg(request.rows == rows, "%zu rows in %s", request.rows, body);
    expect_values(request.query.x, a, b);
    predict_request_clear(&request);
}

START_TEST(a_prediction_matches_columns_by_name_or_else_by_position) {
    struct model *named = modelled(CSV("y=y&x=b,a&missing=-1", "y,a,b\n1,2,3\n")),
                 *bare = modelled(JSON("{'x':[[1,2]],'y':[3]}"));
    expect_points(named, "model=m", "note,A,b\nhello,20,30\n", 1, 30, 20);
    expect_points(named, "model=m", "30,20\n", 1, 30, 20);
    expect_points(named, "model=m", "10,20,30\n", 1, 30, 20);
    expect_points(named, "model=m&x=q,p", "p,q\n20,30\n", 1, 30, 20);
    expect_points(named, "model=m", "# a,b\n20,30\n", 1, 30, 20);
    expect_points(named, "model=m", "a,b\n,\n-1,5\n\nNA,NA\n20,30\n,\n", 4, 30, 20);
    expect_points(bare, "model=m", ",p,q\n0,20,30\n", 1, 20, 30);
    expect_predict_refused(to_model(named, CSV("model=m", "a,c\n1,2\n")), "unknown_column|\"b\"");
    expect_predict_refused(to_model(bare, CSV("model=m", "1,2,3\n")), "wrong_length|x=");
    model_release(named);
    model_release(bare);
}
END_TEST

START_TEST(a_prediction_reads_dates_as_the_fit_did) {
    struct model *model = modelled(CSV(NULL, "t,y\n13/01/1970,1\n"));
    expect_points(model, "model=m", "t\n02/01/1970\n\n1970-01-04\n\n", 3, 1, 3);
    expect_points(model, "model=m", "2 Jan 1970\n4 Jan 1970\n", 2, 1, 3);
    expect_points(model, "model=m", "Future\nt\n19700102\n19700104\n\"\"\n", 3, 1, 3);
    expect_points(model, "model=m&date_format=%m/%d/%Y", "t\n01/02/1970\n01/04/1970\n", 2, 1, 3);
    expect_points(model, "model=m&date_format=none", "t\n1\n3\n", 2, 1, 3);
    expect_predict_refused(to_model(model, CSV("model=m", "t\n01/02/1970\n01/14/1970\n")),
                           "ambiguous_date|row 3");
    expect_predict_refused(to_model(model, CSV("model=m", "t\n2024\n")),
                           "invalid_date|row 2|date_format=none");
    model_release(model);
}
END_TEST

START_TEST(one_input_needs_no_name_but_no_doubt) {
    struct model *model = modelled(CSV(NULL, ",y\n0.5,1\n"));
    expect_points(model, "model=m", "depth\n1.5\n2\n", 2, 1.5, 2);
    expect_points(model, "model=m&delimiter=semicolon", "1,5\n2,25\n", 2, 1.5, 2.25);
    expect_predict_refused(to_model(model, CSV("model=m", "1,5\n2,25\n")),
                           "ambiguous_number|delimiter=semicolon");
    model_release(model);
}
END_TEST

START_TEST(appended_rows_are_laid_out_as_the_fit_was) {
    struct model *model =
        modelled(CSV("y=y,z&noise_variance=v&kernel={\"inputs\":[\"A\"]}", "y,z,a,v\n1,2,3,4\n"));
    static const char *const bodies[] = {"v,a,more,z,y\n8,7,0,6,5\n", "5,6,7,8\n"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct append_request append = appended(to_model(model, CSV(NULL, bodies[i])));
        expect_values(append.rows.kept.data.x, 7);
        expect_values(append.rows.kept.data.y, 5, 6);
        expect_values(append.rows.kept.data.noise, 8);
        append_request_clear(&append);
    }
    expect_append_refused(to_model(model, CSV(NULL, "y,z,a\n1,2,3\n")), "noise_variance:|\"v\"");
    model_release(model);
}
END_TEST

static char *repeated(const char *head, const char *unit, size_t count) {
    char *text = malloc(strlen(head) + count * strlen(unit) + 1);
    ck_assert_ptr_nonnull(text);
    for (char *at = stpcpy(text, head); count > 0; count--)
        at = stpcpy(at, unit);
    return text;
}

START_TEST(a_table_past_a_limit_is_refused) {
    static const struct {
        const char *head, *unit;
        size_t count;
        const char *words;
    } cases[] = {{"a,y\n1,", "9", 70000, "field_too_long|row 2|65536"},
                 {"a,y\n1,\"", "9\n", 70000, "field_too_long|row 2"},
                 {"1", ",1", 20000, "too_many_columns|16384"},
                 {"1", ",1", 2000, "--max-inputs"},
                 {"a,y\n", "1,2\n", 1001, "too_many_rows|--max-rows"}};
    struct request_limits usual = sent_limits;
    sent_limits.max_rows = 1000;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *body = repeated(cases[i].head, cases[i].unit, cases[i].count);
        expect_fit_refused(CSV(NULL, body), cases[i].words);
        free(body);
    }
    sent_limits = usual;
}
END_TEST

START_TEST(memory_is_reserved_in_proportion_to_the_body) {
    char *body = repeated("a,b,y\n", "0.125,-3.5,77.25\n", 100000);
    struct fit_request fit = fitted(CSV(NULL, body));
    fit_request_clear(&fit);
    size_t needed = sent_reserved;
    ck_assert_uint_gt(needed, strlen(body) + 300000 * sizeof(double));
    ck_assert_uint_lt(needed, 7 * strlen(body));
    for (sent_budget = 0; sent_budget < needed; sent_budget += needed / 9)
        expect_fit_refused(CSV(NULL, body), "over_budget");
    sent_budget = SIZE_MAX;
    free(body);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_spelling_gives_the_clean_numbers, 0, COUNT_OF(SAME));
    tcase_add_loop_test(tests, each_spelling_of_dates_gives_the_same_days, 0, COUNT_OF(SAME_DATES));
    tcase_add_loop_test(tests, a_broken_table_names_the_place_and_the_cure, 0, COUNT_OF(REFUSED));
    tcase_add_test(tests, data_that_only_looks_odd_is_kept);
    tcase_add_test(tests, the_content_type_names_the_charset);
    tcase_add_test(tests, a_prediction_matches_columns_by_name_or_else_by_position);
    tcase_add_test(tests, a_prediction_reads_dates_as_the_fit_did);
    tcase_add_test(tests, one_input_needs_no_name_but_no_doubt);
    tcase_add_test(tests, appended_rows_are_laid_out_as_the_fit_was);
    tcase_add_test(tests, a_table_past_a_limit_is_refused);
    tcase_add_test(tests, memory_is_reserved_in_proportion_to_the_body);
}
