/* What each column of a table is taken for, by /columns and by a fit alike. */
#include "base/util.h"
#include "support/decoded.h"

#include <stdlib.h>

/* A column's six cells, separated by bars. */
#define COUNTS "1|2|3|4|5|6"
#define NUMBERS "0.5|1.5|0.25|4|2|7"

/* The column stands first or last beside `a` and `y`, and must get this role. */
static const struct {
    const char *name, *cells;
    bool last;
    const char *role;
} COLUMNS[] = {
    {"id", COUNTS, false, "identifier"},
    {"No", COUNTS, false, "identifier"},
    {"row", COUNTS, true, "identifier"},
    {"rownames", "1|1100|2|3|9|5", false, "identifier"},
    {"X", COUNTS, false, "identifier"},
    {"...1", COUNTS, false, "identifier"},
    {"FID", "0|1|2|3|4|5", true, "identifier"},
    {"OBJECTID", "12|14|19|20|23|31", false, "identifier"},
    {"customerID", "7590-VH|5575-GN|3668-QP|7795-CF|9237-HQ|9305-CD", false, "identifier"},
    {"order_id", "2024-001|2024-002|2024-003|2024-004|2024-005|2024-006", false, "identifier"},
    {"", "17|3|950|41|8|77", false, "identifier"},
    {"player", "Ann Lee|Bo Ng|Cy Oh|Di Po|Ed Qi|Fay Ru", false, "identifier"},
    {"notes", "ok|ok|rerun|ok|rerun|ok", true, "remark"},
    {"why", "|||valve was open||", true, "remark"},
    {"seen", "first run|a bit noisy|all fine|new lamp|door open|last run", true, "remark"},
    {"y_err", NUMBERS, true, "error_bar"},
    {"e_y", NUMBERS, false, "error_bar"},
    {"agency", "USGS|USGS|USGS|USGS|USGS|USGS", true, "constant"},
    {"spare", "|||||", false, "empty"},
    {"t", COUNTS, false, "input"},
    {"x", COUNTS, false, "input"},
    {"X", "10|20|30|40|50|60", false, "input"},
    {"NO", "12|7|31|9|15|4", false, "input"},
    {"ID", NUMBERS, false, "input"},
    {"a_std", NUMBERS, false, "input"},
    {"", "1990|1991|1992|1993|1994|1995", false, "input"},
    {"day", "2024-01-01|2024-01-02|2024-01-03|2024-01-04|2024-01-05|2024-01-06", true, "input"},
    {"at", "06:30|07:00|07:30|08:00|08:30|09:00", true, "input"},
    {"store_id", "7|7|12|12|30|30", false, "category"},
    {"drive", "4|f|r|4|f|4", false, "category"},
    {"class", "1st|2nd|3rd|1st|2nd|3rd", false, "category"},
    {"age", "18-24|25-34|18-24|65+|25-34|65+", false, "category"},
    {"children", "0|3+|1|3+|2|3+", false, "category"},
    {"inf", NUMBERS, false, "input"},
    {"garage", "None|Attached|None|None|Detached|None", false, "category"},
    {"wet", "TRUE|FALSE|TRUE|TRUE|NA|FALSE", false, "category"},
    {"error", NUMBERS, true, "target"},
    {"passed", "yes|no|no|Yes|no|yes", true, "target"},
};

static void table_with(const char *name, const char *cells, bool last, struct buffer *out) {
    struct phrase cell = phrase("%s", name);
    for (size_t row = 0; row <= 6; row++) {
        struct phrase rest = row ? phrase("%zu.5,%zu.25", row * 5 % 7, row * 3 % 7) : phrase("a,y");
        buffer_text(out, phrase("%s,%s\n", last ? rest.text : cell.text, last ? cell.text : rest.text).text);
        cell = phrase("%.*s", (int)strcspn(cells, "|"), cells);
        cells += strlen(cell.text) + (row < 5);
    }
    buffer_add(out, "", 1);
}

static json_t *surveyed(struct sent sent) {
    struct wire wire;
    struct error err = {0};
    wire_open(&wire, sent);
    json_t *survey = describe_columns(&wire.body, &err);
    ck_assert_msg(survey, "%s", err.message);
    wire_close(&wire);
    return survey;
}

static json_t *column_at(const json_t *survey, size_t index, const char *key) {
    return json_object_get(json_array_get(json_object_get(survey, "columns"), index), key);
}

START_TEST(a_column_gets_its_role) {
    struct buffer body = {0};
    const char *wanted = COLUMNS[_i].role;
    table_with(COLUMNS[_i].name, COLUMNS[_i].cells, COLUMNS[_i].last, &body);
    json_t *survey = surveyed(CSV(NULL, body.bytes));
    size_t index = COLUMNS[_i].last ? 2 : 0;
    const char *role = column_at(survey, index, "category")
                           ? "category"
                           : json_string_value(column_at(survey, index, "role"));
    ck_assert_msg(strcmp(role, wanted) == 0, "%s is %s in\n%s", COLUMNS[_i].name, role, body.bytes);

    struct fit_request fit = fitted(CSV(NULL, body.bytes));
    const struct columns *c = &fit.columns;
    bool target = strcmp(wanted, "target") == 0, category = strcmp(wanted, "category") == 0;
    bool used = target || category || strcmp(wanted, "input") == 0;
    ck_assert(c->d == 1U + used && c->ignored.count == !used && columns_is_category(c, 0) == category);
    ck_assert_str_eq(c->targets[0], target ? COLUMNS[_i].name : "y");
    if (!used)
        ck_assert_str_eq(c->ignored.names[0], COLUMNS[_i].name);
    fit_request_clear(&fit);
    json_decref(survey);
    free(body.bytes);
}
END_TEST

START_TEST(the_request_overrides_the_roles) {
    const char *body = "id,a,y,y_err\n1,5,2,0.1\n2,6,3,0.2\n3,4,9,0.1\n";
    struct fit_request fit = fitted(CSV("x=id,a&y=y_err", body)), coded = fitted(CSV("categories=id", body));
    ck_assert(fit.columns.d == 2 && fit.columns.ignored.count == 0 && !fit.columns.categories);
    expect_values(fit.rows.kept.data.y, 0.1, 0.2);
    ck_assert(coded.columns.d == 2 && coded.columns.categories[0].count == 3 &&
              coded.columns.ignored.count == 1);
    fit_request_clear(&fit);
    fit_request_clear(&coded);
}
END_TEST

START_TEST(a_survey_reports_what_a_fit_would_refuse) {
    json_t *survey = surveyed(CSV(NULL, "a,b,kind\n1,5,p\n2,6,q\n3,7,r\n4,8,p\n"));
    ck_assert_str_eq(json_string_value(json_object_get(json_object_get(survey, "problem"), "code")),
                     "too_many_classes");
    ck_assert_str_eq(json_string_value(column_at(survey, 2, "role")), "input");
    json_decref(survey);
}
END_TEST

/* However many they are, and wherever the sample falls. */
START_TEST(bad_cells_never_turn_numbers_into_a_category) {
    for (size_t every = 2; every < 3000; every *= 3) {
        struct buffer body = {0};
        buffer_text(&body, "lead,y\n");
        for (size_t row = 1; row <= 3000; row++)
            buffer_text(&body, row % every ? phrase("%zu.5,1\n", row % 40).text : "ND,1\n");
        buffer_add(&body, "", 1);
        expect_fit_refused(CSV(NULL, body.bytes),
                           phrase("not_a_number|row %zu, column \"lead\"|missing=ND", every + 1).text);
        free(body.bytes);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_column_gets_its_role, 0, COUNT_OF(COLUMNS));
    tcase_add_test(tests, the_request_overrides_the_roles);
    tcase_add_test(tests, a_survey_reports_what_a_fit_would_refuse);
    tcase_add_test(tests, bad_cells_never_turn_numbers_into_a_category);
}
