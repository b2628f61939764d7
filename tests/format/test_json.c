/* JSON requests. */
#include "base/util.h"
#include "model/single.h"
#include "support/decoded.h"

#include <stdio.h>
#include <stdlib.h>

#define XY "{'x':[[1,2],[3,4]],'y':[5,6]"

START_TEST(x_and_y_alone_take_the_defaults) {
    struct fit_request fit =
        fitted(JSON("\xEF\xBB\xBF {\r\n 'y' : [ 5 , -6e0 ] , '\\u0078':[0.1, 100000000000000000000]}\n"));
    expect_values(fit.rows.kept.data.x, 0.1, 1e20);
    expect_values(fit.rows.kept.data.y, 5, -6);
    ck_assert(fit.rows.kept.data.n == 2 && fit.rows.kept.data.d == 1 && fit.rows.kept.data.p == 1 &&
              !fit.columns.y_rows);
    ck_assert(fit.persist && !*fit.name && fit.spec.gp.kernel.type == GP_MATERN32 &&
              gp_spec_learns(&fit.spec.gp));
    fit_request_clear(&fit);
}
END_TEST

START_TEST(every_field_of_a_fit_is_read) {
    struct fit_request fit = fitted(
        JSON("{'model':'a.b-1','x':[[1,2],[3,4]],'y':[[5,6],[7,8]],'noise_variance':{'start':2,'min':1,'max':"
             "3},'mean':-4,"
             "'kernel':{'type':'sum','terms':['linear',{'type':'rbf','distance':'geographic','inputs':[1,0],'"
             "variance':{}},"
             "{'type':'periodic','period':7,'length_scale':[2,{'max':9}]}]},'bounds':[[0,9],[1,8]],'output_"
             "variance':[2,3],"
             "'optimize':{'objective':'ml','restarts':3.0,'max_evaluations':9,'max_seconds':1.5,'seed':7},"
             "'method':'vecchia','neighbors':12,'gradient':true,'persist':false}"));
    const struct gp_spec *s = &fit.spec.gp;
    const struct gp_kernel *terms = s->kernel.terms;
    ck_assert_str_eq(fit.name, "a.b-1");
    ck_assert(fit.rows.kept.data.p == 2 && fit.columns.y_rows && !fit.persist);
    ck_assert(!s->noise.fixed && s->noise.min == 1 && s->noise.start == 2 && s->noise.max == 3);
    ck_assert(s->mean == GP_MEAN_KNOWN && s->known_mean == -4 && s->gradient);
    ck_assert(s->method == GP_METHOD_VECCHIA && s->neighbors == 12);
    ck_assert(s->kernel.term_count == 3 && terms[0].type == GP_LINEAR && !terms[0].variance_given);
    ck_assert(terms[1].geographic && terms[1].inputs[0] == 1 && terms[1].variance_given &&
              !terms[1].variance.fixed);
    ck_assert(terms[2].shape.value == 7 && terms[2].scales[0].fixed && terms[2].scales[1].max == 9);
    ck_assert(s->optimize.objective == GP_OBJECTIVE_ML && s->optimize.restarts == 3 && s->optimize.seed == 7);
    ck_assert(s->optimize.max_evaluations == 9 && s->optimize.max_seconds == 1.5);
    expect_values(s->bounds, 0, 9, 1, 8);
    expect_values(s->output_variance, 2, 3);
    fit_request_clear(&fit);
}
END_TEST

START_TEST(rows_with_null_are_left_out_and_named) {
    struct fit_request fit = fitted(JSON("{'x':[[1,null],[2,3],[4,5],[6,7],[8,9]],'y':[1,2,null,4,5],'noise_"
                                         "variance':[1,2,3,null,5],'kernel':'matern32'}"));
    ck_assert(fit.rows.kept.data.n == 2 && fit.rows.skipped == 3 && fit.rows.kept.data.rows[1] == 4);
    expect_values(fit.rows.kept.data.x, 2, 3, 8, 9);
    expect_values(fit.rows.kept.data.y, 2, 5);
    expect_values(fit.rows.kept.data.noise, 2, 5);
    ck_assert_ptr_nonnull(strstr(fit.rows.warnings.items[0].message, "rows 0, 2, 3"));
    fit_request_clear(&fit);
}
END_TEST

START_TEST(dates_are_days) {
    struct model *model = modelled(JSON("{'x':[[1,'1970-01-03'],[2,'1970\\/01\\/04 12:00']],'y':[1,2],"
                                        "'bounds':[[0,3],['1970-01-01','1970-02-01']]}"));
    expect_values(model->rows.data.x, 1, 2, 2, 3.5);
    expect_values(single_gp(model)->spec.bounds, 0, 3, 0, 31);
    ck_assert(!model->columns.dates[0] && model->columns.dates[1]);
    static const char *const same[] = {"{'model':'m','x':[[1,'1970-01-11']]}", "{'model':'m','x':[[1,10]]}",
                                       "{'model':'m','x':[[1,19700111]]}",
                                       "{'model':'m','x':[[1,'11.1.70']],'date_format':'%d.%m.%y'}"};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        struct predict_request request = asked(to_model(model, JSON(same[i])));
        expect_values(request.query.x, 1, 10);
        predict_request_clear(&request);
    }
    expect_predict_refused(to_model(model, JSON("{'model':'m','x':[['2024-01-01',1]]}")),
                           "column 0 of x|fitted on numbers");
    model_release(model);
}
END_TEST

static const char *const BAD_FITS[][2] = {
    {"", "invalid_json|empty"},
    {"x,y\n1,2\n", "invalid_json|Content-Type: text/csv"},
    {"\x93NUMPY", "application/x-npy"},
    {"[1,2]", "not a JSON object"},
    {"{'x':[1,2,\n3],\n'y':[1,2,3],}", "invalid_json|line 3, column 13|no comma after the last"},
    {"{'x':[1,2", "invalid_json|never closed"},
    {XY "} x", "invalid_json"},
    {XY ",'y':[1,2]}", "duplicate"},
    {XY ",'persist':False}", "JSON library"},
    {"{'x':[1,NaN],'y':[1,2]}", "x[1]:|NaN|null"},
    {"{'x':[1,2],'y':[1,-Infinity]}", "y[1]:|Infinity"},
    {XY ",'mean':NaN}", "no NaN"},
    {"{'x':[1,2,],'y':[1,2]}", "no comma after the last"},
    {"{'x':[1,000],'y':[1,2]}", "invalid_json x[1]:"},
    {"{'x':[1 2],'y':[1,2]}", "invalid_json x:"},
    {"{'x':[[1,2,3],[4,5]],'y':[1,2]}", "ragged_rows x[1]: x[1] has 2 numbers, but x[0] has 3"},
    {"{'x':[[1],2],'y':[1,2]}", "ragged_rows x[1]:"},
    {"{'x':[1,[2]],'y':[1,2]}", "wrong_type x[1]:"},
    {"{'x':[[[1]]],'y':[1]}", "wrong_type x[0][0]:"},
    {"{'x':[1,true],'y':[1,2]}", "wrong_type x[1]:|true"},
    {"{'x':[1,'2'],'y':[1,2]}", "x[1]:|without quotes"},
    {"{'x':['01/02/2024'],'y':[1]}", "ambiguous_date|x[0]|date_format"},
    {"{'x':['2024-01-01',5],'y':[1,2]}", "invalid_date x[1]:"},
    {"{'x':[1],'y':['2024-01-01']}", "wrong_type y[0]:"},
    {"{'x':[1,1e999],'y':[1,2]}", "out_of_range x[1]:"},
    {"{'x':[1,2],'y':[1,1e100]}", "out_of_range y[1]:"},
    {"{'x':[],'y':[]}", "empty x:"},
    {"{'x':[[]],'y':[1]}", "empty x[0]:"},
    {"{'x':[1,null],'y':[null,2]}", "empty|every row"},
    {"{'x':[1,2]}", "missing_field y:"},
    {"{'x':3,'y':[1]}", "wrong_type x:"},
    {"{'x':[1,2,3],'y':[1,2]}", "wrong_length y:"},
    {"{'x':[1,2,3,4],'y':[1,-999,2,-999]}", "suspected_missing_code|y[1]|missing=-999"},
    {XY ",'noise':1}", "unknown_field noise:|\"noise_variance\"?"},
    {XY ",'kernal':'rbf'}", "\"kernel\"?"},
    {XY ",'kernel':{'lengthscale':1}}", "unknown_field kernel.lengthscale:|\"length_scale\"?"},
    {XY ",'kernel':'exponential'}", "unknown_value kernel:|\"matern12\"?"},
    {XY ",'threshold':1}", "unknown field \"threshold\". The fields"},
    {XY ",'header':true}", "unknown_field header:|text tables"},
    {XY ",'kernel':'RBF'}", "unknown_value kernel:|\"rbf\"?"},
    {XY ",'kernel':{'type':'rbf','alpha':1}}", "unknown_field kernel.alpha:"},
    {XY ",'kernel':{'terms':['rbf']}}", "missing_field kernel.type:"},
    {XY ",'kernel':{'type':'sum','terms':['rbf',{'variance':'1'}]}}", "wrong_type kernel.terms[1].variance:"},
    {XY ",'kernel':{'length_scale':[1,{'begin':1}]}}", "kernel.length_scale[1].begin:"},
    {XY ",'kernel':{'length_scale':[1]}}", "wrong_length kernel.length_scale:"},
    {XY ",'kernel':{'variance':{'start':0}}}", "out_of_range kernel.variance.start:"},
    {XY ",'kernel':{'inputs':[]}}", "empty kernel.inputs:"},
    {XY ",'kernel':{'inputs':[2]}}", "kernel.inputs[0]:|0 to 1"},
    {XY ",'kernel':{'inputs':['t']}}", "kernel.inputs[0]:|no names"},
    {XY ",'noise_variance':[1]}", "wrong_length noise_variance:"},
    {XY ",'noise_variance':[1,-1]}", "out_of_range noise_variance[1]:"},
    {XY ",'noise_variance':'sd'}", "wrong_type noise_variance:"},
    {XY ",'mean':'zero'}", "unknown_value mean:"},
    {XY ",'bounds':[[0,1]]}", "wrong_length bounds:"},
    {XY ",'output_variance':[1,2]}", "wrong_length output_variance:"},
    {XY ",'optimize':{'restarts':1.5}}", "optimize.restarts:"},
    {XY ",'optimize':true}", "wrong_type optimize:"},
    {XY ",'neighbors':0}", "out_of_range neighbors:"},
    {XY ",'persist':1}", "wrong_type persist:"},
    {XY ",'model':'../a'}", "invalid_name model:"},
    {XY ",'model':''}", "invalid_name model:"},
};

START_TEST(a_bad_fit_is_refused_by_field) {
    expect_fit_refused(JSON(BAD_FITS[_i][0]), BAD_FITS[_i][1]);
}
END_TEST

START_TEST(the_query_string_adds_fields) {
    struct fit_request fit = fitted(
        (struct sent){.query = "model=12&gradient&mean=1e-3&bounds=[[0,1],[2,3]]&kernel={\"type\":\"rbf\"}",
                      .body = XY "}"});
    ck_assert_str_eq(fit.name, "12");
    ck_assert(fit.spec.gp.gradient && fit.spec.gp.known_mean == 1e-3 && fit.spec.gp.kernel.type == GP_RBF);
    expect_values(fit.spec.gp.bounds, 0, 1, 2, 3);
    fit_request_clear(&fit);
    expect_fit_refused((struct sent){.query = "mean=1", .body = XY ",'mean':2}"}, "duplicate_field mean:");
    expect_fit_refused((struct sent){.query = "kernel={type:rbf}", .body = XY "}"}, "invalid_json kernel:");
    expect_fit_refused((struct sent){.query = "x=[0]", .body = "{'y':[1]}"}, "x:");
}
END_TEST

START_TEST(a_prediction_reads_its_options) {
    struct model *model = modelled(JSON(XY ",'noise_variance':[1,2]}"));
    struct predict_request request =
        asked(to_model(model, JSON("{'model':'m','x':[[1,2],[3,4]],'include_noise':true,'noise_variance':0."
                                   "25,'interval':0.9,'covariance':true,"
                                   "'samples':3,'seed':8,'gradient':true}")));
    const struct model_query *q = &request.query;
    ck_assert(q->m == 2 && q->variance && q->include_noise && q->interval == 0.9 && q->covariance);
    ck_assert(q->samples == 3 && q->seed == 8 && q->gradient && !request.missing);
    expect_values(q->noise, 0.25, 0.25);
    predict_request_clear(&request);

    static const char *const bad[][2] = {
        {"{'x':[[1,2]]}", "missing_field model:"},
        {"{'model':'n','x':[[1,2]]}", "unknown_model"},
        {"{'model':'m','x':[1,2]}", "wrong_length x:|2 inputs|[[1, 2]]"},
        {"{'model':'m','x':[[1,2]],'interval':95}", "out_of_range interval:"},
        {"{'model':'m','x':[[1,2]],'interval':0.9,'variance':false}", "conflicting_fields interval:"},
        {"{'model':'m','x':[[1,2]],'include_noise':true}", "missing_field noise_variance:"},
        {"{'model':'m','x':[[1,2]],'noise_variance':1}", "conflicting_fields noise_variance:"},
        {"{'model':'m','x':[[1,2]],'samples':1e19}", "answer_too_large samples:|--max-answer-numbers"},
        {"{'model':'m','x':[[1,2]],'y':[1]}", "unknown_field y:"},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_predict_refused(to_model(model, JSON(bad[i][0])), bad[i][1]);
    model_release(model);
}
END_TEST

START_TEST(appended_rows_must_match_the_model) {
    struct model *plain = modelled(JSON(XY "}")), *noisy = modelled(JSON(XY ",'noise_variance':[1,2]}"));
    struct append_request append =
        appended(to_model(noisy, JSON("{'x':[[7,8]],'y':[9],'noise_variance':[3],'refit':true}")));
    ck_assert(append.refit && append.rows.kept.data.n == 1 && append.rows.kept.data.noise[0] == 3);
    append_request_clear(&append);

    expect_append_refused(to_model(plain, JSON("{'x':[[7,8]],'y':[[1,2]]}")), "wrong_length y:");
    expect_append_refused(to_model(plain, JSON(XY ",'kernel':'rbf'}")), "unknown_field kernel:");
    model_release(plain);
    model_release(noisy);
}
END_TEST

START_TEST(limits_name_their_settings) {
    struct model *model = modelled(JSON(XY "}"));
    struct request_limits usual = sent_limits;
    sent_limits = (struct request_limits){
        .max_rows = 3, .max_inputs = 2, .max_joint_points = 1, .max_answer_numbers = 99};
    expect_fit_refused(JSON("{'x':[1,2,3,4],'y':[1,2,3,4]}"), "too_many_rows|--max-rows");
    expect_fit_refused(JSON("{'x':[[1,2,3]],'y':[1]}"), "too_many_columns|--max-inputs");
    expect_append_refused(to_model(model, JSON(XY "}")), "4 rows|--max-rows");
    expect_predict_refused(to_model(model, JSON("{'model':'m','x':[[1,2],[3,4]],'covariance':true}")),
                           "--max-joint-points");
    sent_limits = usual;
    model_release(model);

    char *body;
    ck_assert_int_gt(asprintf(&body, XY ",'model':'%02000000d'}", 0), 0);
    expect_fit_refused(JSON(body), "fields_too_large");
    free(body);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, x_and_y_alone_take_the_defaults);
    tcase_add_test(tests, every_field_of_a_fit_is_read);
    tcase_add_test(tests, rows_with_null_are_left_out_and_named);
    tcase_add_test(tests, dates_are_days);
    tcase_add_loop_test(tests, a_bad_fit_is_refused_by_field, 0, COUNT_OF(BAD_FITS));
    tcase_add_test(tests, the_query_string_adds_fields);
    tcase_add_test(tests, a_prediction_reads_its_options);
    tcase_add_test(tests, appended_rows_must_match_the_model);
    tcase_add_test(tests, limits_name_their_settings);
}
