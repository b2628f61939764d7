/* Categories, classes and groups in every format, and gaps among the inputs. */
#include "base/util.h"
#include "support/decoded.h"

#include <math.h>
#include <stdlib.h>

#define CUTS "cut,carat,price\nIdeal,1,10\nGood,2,20\n ideal ,3,30\n\xC3\x89lite,4,40\n\xC3\xA9LITE,5,50\n"

static void expect_labels(const struct levels *levels, const char *expected) {
    ck_assert_str_eq(phrase_list((const char *const *)levels->labels, levels->count).text, expected);
}

START_TEST(every_format_gives_the_same_levels) {
    const struct sent sents[] = {
        CSV(NULL, CUTS),
        CSV(NULL,
            "cut;carat;price\nIdeal;1;10\n\"Good\";2;20\nIDEAL;3;30\n\xC3\x89lite;4;40\n\xC3\xA9lite;5;50\n"),
        CSV(NULL,
            "cut,carat,price\nIdeal,1,10\nGood,2,20\n\uFF49deal.,3,30\n\u00C9lite,4,40\nE\u0301lite,5,50\n"),
        JSON("{'x':[['Ideal',1],['Good',2],['ideal "
             "',3],['\\u00c9lite',4],['\xC3\xA9lite',5]],'y':[10,20,30,40,50]}"),
        JSON("{'x':[{'cut':'Ideal','carat':1},{'carat':2,'cut':'Good'},{'cut':'ideal','carat':3},"
             "{'cut':'\\u00c9lite','carat':4},{'cut':'\\u00e9lite','carat':5}],'y':[10,20,30,40,50]}"),
        JSON("{'y':'p','x':[{'p':10,'cut':'Ideal','carat':1},{'carat':2,'p':20,'cut':'Good'},{'cut':'ideal','"
             "carat':3,'p':30},"
             "{'cut':'\\u00c9lite','carat':4,'p':40},{'cut':'\\u00e9lite','carat':5,'p':50}]}")};
    for (size_t i = 0; i < COUNT_OF(sents); i++) {
        struct fit_request fit = fitted(sents[i]);
        ck_assert(fit.columns.d == 2 && !columns_is_category(&fit.columns, 1) && fit.spec.gp.levels[0] == 3);
        expect_labels(&fit.columns.categories[0], "Good, Ideal, \xC3\x89lite");
        expect_values(fit.rows.kept.data.x, 1, 1, 0, 2, 1, 3, 2, 4, 2, 5);
        expect_values(fit.rows.kept.data.y, 10, 20, 30, 40, 50);
        fit_request_clear(&fit);
    }
}
END_TEST

START_TEST(codes_are_one_level_however_they_are_written) {
    struct model *model =
        modelled(JSON("{'x':[[30,true],[4,false],[30.0,true]],'y':[1,2,3],'categories':[0]}"));
    expect_labels(&model->columns.categories[0], "4, 30");
    expect_labels(&model->columns.categories[1], "false, true");
    const struct sent sents[] = {JSON("{'model':'m','x':[[30,1],[4,0]]}"),
                                 JSON("{'model':'m','x':[['30','TRUE'],['04',false]]}"),
                                 CSV("model=m", "30.0,True\n4,False\n")};
    for (size_t i = 0; i < COUNT_OF(sents); i++) {
        struct predict_request request = asked(to_model(model, sents[i]));
        expect_values(request.query.x, 1, 1, 0, 0);
        ck_assert_uint_eq(request.warnings.count, 0);
        predict_request_clear(&request);
    }
    model_release(model);
    expect_fit_refused(JSON("{'x':['01','02'],'y':[1,2]}"), "wrong_type x[0]:|without quotes|categories=0");
}
END_TEST

START_TEST(unseen_levels_follow_the_models_with_a_warning) {
    struct model *model = modelled(CSV(NULL, CUTS));
    struct predict_request request =
        asked(to_model(model, CSV("model=m", "carat,cut\n1,Poor\n2,GOOD\n3,Fair\n4,poor\n")));
    expect_values(request.query.x, 4, 1, 0, 2, 3, 3, 4, 4);
    ck_assert_str_eq(request.warnings.items[0].code, "unseen_level");
    ck_assert_ptr_nonnull(strstr(request.warnings.items[0].message, "\"cut\" holds 2 levels"));
    predict_request_clear(&request);

    struct append_request append =
        appended(to_model(model, CSV(NULL, "cut,carat,price\nPoor,1,5\nLost,2,\ngood,3,6\n")));
    expect_labels(&append.columns.categories[0], "Good, Ideal, \xC3\x89lite, Poor");
    expect_values(append.rows.kept.data.x, 3, 1, 0, 3);
    ck_assert_uint_eq(model->columns.categories[0].count, 3);
    append_request_clear(&append);
    model_release(model);
}
END_TEST

START_TEST(tables_of_labels_alone_keep_their_first_row) {
    struct model *model = modelled(CSV(NULL, "room;busy\nHall 1;no\nLab 2;yes\nHall 1;no\n"));
    ck_assert(model->rows.data.n == 3);
    static const char *const bodies[] = {"room\nLab 2\nHall 1\n", "Lab 2\nHall 1\n"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct predict_request request = asked(to_model(model, CSV("model=m", bodies[i])));
        ck_assert_uint_eq(request.rows, 2);
        expect_values(request.query.x, 1, 0);
        predict_request_clear(&request);
    }
    model_release(model);
}
END_TEST

START_TEST(a_target_of_two_labels_is_0_and_1) {
    struct model *model = modelled(CSV(NULL, "a,sick\n1,yes\n2,No\n3,\n4,YES\n"));
    expect_labels(&model->columns.classes, "No, yes");
    expect_values(model->rows.data.y, 1, 0, 1);
    struct append_request append = appended(to_model(model, JSON("{'x':[5],'y':['Yes']}")));
    expect_values(append.rows.kept.data.y, 1);
    append_request_clear(&append);
    expect_append_refused(to_model(model, JSON("{'x':[5,6],'y':['no','maybe']}")),
                          "too_many_classes|y[1]|maybe");
    model_release(model);

    struct fit_request fit = fitted(JSON("{'x':[1,2],'y':[true,false]}")),
                       one = fitted(JSON("{'x':[1,2],'y':[true,true]}"));
    expect_values(fit.rows.kept.data.y, 1, 0);
    expect_values(one.rows.kept.data.y, 1, 1);
    expect_labels(&one.columns.classes, "false, true");
    fit_request_clear(&fit);
    fit_request_clear(&one);
    expect_fit_refused(CSV("y=k", "a,k\n1,p\n2,q\n3,r\n"), "too_many_classes|row 4|\"r\"");
    expect_fit_refused(JSON("{'x':[1,2],'y':['p','p']}"), "wrong_type y:|only \"p\"");
}
END_TEST

START_TEST(groups_are_numbered_as_they_come) {
    const struct sent sents[] = {
        CSV("group=shop", "shop,t,y\nb,1,5\na,1,6\n,2,7\nb,2,8\n"),
        JSON("{'x':[1,1,2,2],'y':[5,6,7,8],'group':['b','a',null,'b']}"),
        JSON("{'group':'s','x':[{'s':'b','t':1},{'s':'a','t':1},{'t':2},{'s':'b','t':2}],'y':[5,6,7,8]}")};
    for (size_t i = 0; i < COUNT_OF(sents); i++) {
        struct fit_request fit = fitted(sents[i]);
        const uint32_t *groups = fit.rows.kept.groups;
        expect_labels(&fit.columns.groups, "b, a");
        ck_assert(fit.columns.d == 1 && fit.rows.skipped == 1 && groups[0] == 0 && groups[1] == 1 &&
                  groups[2] == 0);
        fit_request_clear(&fit);
    }
    expect_fit_refused(JSON("{'x':[1,2],'y':[5,6],'group':['a']}"), "wrong_length group:");
    expect_fit_refused(JSON("{'x':[1,2],'y':[5,6],'group':'a'}"), "wrong_type group:");
}
END_TEST

START_TEST(several_series_in_one_table_draw_advice) {
#define MONTHS                                                                                               \
    "month,shop,y\n2024-01,a,1\n2024-02,a,2\n2024-03,a,3\n2024-04,a,4\n2024-01,b,5\n2024-02,b,6\n2024-03,b," \
    "7\n2024-04,b,8\n"
    struct fit_request bare = fitted(CSV(NULL, MONTHS));
    ck_assert_str_eq(bare.rows.warnings.items[0].code, "looks_grouped");
    ck_assert_ptr_nonnull(strstr(bare.rows.warnings.items[0].message, "add group=shop"));
    fit_request_clear(&bare);
    const struct sent quiet[] = {CSV("group=shop", MONTHS), CSV("kernel=matern32", MONTHS),
                                 CSV(NULL, MONTHS "2024-04,b,9\n")};
    for (size_t i = 0; i < COUNT_OF(quiet); i++) {
        struct fit_request fit = fitted(quiet[i]);
        ck_assert(fit.rows.warnings.count == 0 && fit.columns.groups.count == (i ? 0 : 2));
        fit_request_clear(&fit);
    }
}
END_TEST

START_TEST(gaps_in_inputs_are_kept_only_for_the_automatic_model) {
    const char *body = "date,a,k,y\n2024-01-01,1,p,1\n2024-01-02,,q,2\n2024-01-03,3,NA,3\n,4,p,4\n2024-01-05,"
                       "5,q,\n2024-01-06,6,p,6\n";
    struct fit_request automatic = fitted(CSV(NULL, body)), named = fitted(CSV("kernel=matern32", body));
    const struct gp_data *data = &automatic.rows.kept.data;
    ck_assert(data->n == 4 && isnan(data->x[4]) && isnan(data->x[8]) && data->rows[3] == 7);
    ck_assert(named.rows.kept.data.n == 2 && named.rows.skipped == 4);
    expect_labels(&named.columns.categories[2], "p");
    fit_request_clear(&automatic);
    fit_request_clear(&named);

    struct fit_request from_r = fitted(JSON("{'x':[1,'NA',3,4],'y':[5,6,'NA',8]}"));
    expect_values(from_r.rows.kept.data.y, 5, 8);
    fit_request_clear(&from_r);
}
END_TEST

static char *many_labels(size_t count, int width) {
    struct buffer body = {0};
    buffer_text(&body, "k,a,y\n");
    for (size_t row = 0; row < count; row++) {
        buffer_text(&body, phrase("k%0*zu", width / 2, row).text);
        buffer_text(&body, phrase("%0*d,1,2\n", width / 2, 0).text);
    }
    buffer_add(&body, "", 1);
    return body.bytes;
}

START_TEST(levels_and_labels_have_limits) {
    char *most = many_labels(MAX_LEVELS, 2), *more = many_labels(MAX_LEVELS + 1, 2),
         *groups = many_labels(MAX_GROUPS + 1, 2), *wide = many_labels(1, MAX_LABEL_BYTES);
    struct fit_request fit = fitted(CSV("x=k", most)), unasked = fitted(CSV(NULL, more));
    ck_assert_str_eq(fit.rows.warnings.items[0].code, "unique_labels");
    ck_assert(fit.columns.categories[0].count == MAX_LEVELS && unasked.columns.ignored.count == 1);
    fit_request_clear(&fit);
    fit_request_clear(&unasked);
    expect_fit_refused(CSV("x=k", more), "too_many_levels x:|10000");
    expect_fit_refused(CSV("group=k", groups), "too_many_groups group:|100000");
    expect_fit_refused(CSV("x=k", wide), "label_too_long|row 2|256");
    free(most);
    free(more);
    free(groups);
    free(wide);
}
END_TEST

START_TEST(bad_records_are_refused_by_place) {
    static const char *const bad[][2] = {{"{'x':[{'a':1,'a':2}],'y':[1]}", "duplicate_field x[0].a:"},
                                         {"{'x':[{'a':1},2],'y':[1,2]}", "wrong_type x[1]:|record"},
                                         {"{'x':[{'a':[1]}],'y':[1]}", "wrong_type x[0].a:"},
                                         {"{'x':[{'a':1,}],'y':[1]}", "invalid_json x[0]:"},
                                         {"{'x':[{}],'y':[1]}", "empty x:"},
                                         {"{'x':[{'a':1}],'y':'b'}", "unknown_column y:"},
                                         {"{'x':[{'a':1}],'y':[1,2]}", "wrong_length y:"},
                                         {"{'x':['\\u0000'],'y':[1]}", "invalid_json x[0]:"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_fit_refused(JSON(bad[i][0]), bad[i][1]);
}
END_TEST

static void expect_csv(struct model *model, struct sent sent, const char *expected) {
    sent.accept = "text/csv";
    struct answer answer = answered(to_model(model, sent));
    ck_assert_str_eq(answer.bytes, expected);
    free(answer.bytes);
}

START_TEST(a_csv_answer_repeats_labels_as_text_under_unique_names) {
    struct model *model = modelled(CSV(NULL, "mean,k,at,y\n1,=cmd(),06:30,2\n2,\"a,b\",07:00,3\n"));
    expect_csv(
        model,
        CSV("model=m&variance=false&keep=id,mean,y",
            "id,mean,k,at,y\n@7,1,=CMD(),6:45 pm,-1\n8,2,+new,,\n9,3,\"a,b\",1:00,\n"),
        "mean_2,k,at,mean,id,y\n1,'=cmd(),18:45:00,1.0,'@7,-1\n2,'+new,,,8,\n3,\"a,b\",01:00:00,2.0,9,\n");
    expect_csv(
        model,
        JSON("{'model':'m','x':[[1,'a,b',3],[2,'a,b',4]],'average':true,'quantiles':[0.1,0.9],'exceed':0}"),
        "mean,variance,quantiles_0.1,quantiles_0.9,probability\n1.0,1.0,1.0,2.0,1.0\n");
    expect_predict_refused(to_model(model, CSV("model=m&keep=k", "mean,k,at\n1,a,1:00\n")),
                           "conflicting_fields keep:|Accept: text/csv");
    model_release(model);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_format_gives_the_same_levels);
    tcase_add_test(tests, codes_are_one_level_however_they_are_written);
    tcase_add_test(tests, unseen_levels_follow_the_models_with_a_warning);
    tcase_add_test(tests, tables_of_labels_alone_keep_their_first_row);
    tcase_add_test(tests, a_target_of_two_labels_is_0_and_1);
    tcase_add_test(tests, groups_are_numbered_as_they_come);
    tcase_add_test(tests, several_series_in_one_table_draw_advice);
    tcase_add_test(tests, gaps_in_inputs_are_kept_only_for_the_automatic_model);
    tcase_add_test(tests, levels_and_labels_have_limits);
    tcase_add_test(tests, bad_records_are_refused_by_place);
    tcase_add_test(tests, a_csv_answer_repeats_labels_as_text_under_unique_names);
}
