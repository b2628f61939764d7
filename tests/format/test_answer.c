/* The encoders. */
#include "base/util.h"
#include "model/single.h"
#include "support/decoded.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In `expected`, ' stands for ". */
static void expect_json(struct answer answer, const char *expected) {
    json_t *parsed = json_loadb(answer.bytes, answer.size, 0, NULL);
    ck_assert_msg(parsed, "not JSON: %s", answer.bytes);
    json_decref(parsed);
    for (char *quote = answer.bytes; (quote = strchr(quote, '"'));)
        *quote = '\'';
    ck_assert_msg(strstr(answer.bytes, expected), "no %s in %s", expected, answer.bytes);
    free(answer.bytes);
}

static struct answer encoded(json_t *value) {
    struct answer answer;
    struct error err;
    ck_assert(encode_json(value, &answer, &err));
    return answer;
}

static void expect_csv(struct model *model, struct sent sent, const char *expected) {
    sent.accept = "application/json;q=0.5, text/csv";
    struct answer answer = answered(to_model(model, sent));
    ck_assert_str_eq(answer.bytes, expected);
    ck_assert_str_eq(answer.content_type, "text/csv; charset=utf-8");
    free(answer.bytes);
}

START_TEST(a_description_holds_the_table_and_the_parameters) {
    struct model *model = modelled(
        CSV("gradient=true&mean=linear&noise_variance=0.1", "day,h,co2\n2024-01-01,1,2\n2024-01-02,3,\n"));
    single_gp(model)->evaluations = 7;
    model->parse_ms = 1e308;
    single_gp(model)->gradient[3] = -2.5;
    static const char *const parts[] = {
        "{'model':'m','n':1,'d':2,'method':'exact'",
        "'inputs':['day','h'],'target':'co2','dates':['day']",
        "'kernel':{'type':'matern32','variance':0.5,'length_scale':[0.5,0.5]},'noise_variance':0.1,",
        "'mean':'linear','mean_coefficients':[1.0,2.0,3.0]",
        "'length_scale':[0.0,0.0]},'noise_variance':-2.5}",
        "'optimization':{'evaluations':7,'converged':false}",
        "'rows_skipped':1",
        "'warnings':[{'code':'rows_skipped'",
        "{'parse':0.0,'compute':0.0,'total':1.235}"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        expect_json(encoded(describe_model(model, 1.23456)), parts[i]);
    model_release(model);
}
END_TEST

START_TEST(a_description_can_be_sent_back) {
    static const char *const kept[] = {"kernel", "noise_variance", "mean", "output_variance"};
    const char *data = "{\"x\":[[1,2],[3,4]],\"y\":[[5,6],[7,8]]}";
    struct model *first =
        modelled((struct sent){.body = data,
                               .query = "kernel={\"type\":\"product\",\"terms\":[{\"type\":\"sum\",\"terms\":"
                                        "[\"linear\",\"rational_quadratic\"]},"
                                        "{\"distance\":\"geographic\"},{\"type\":\"periodic\",\"period\":0."
                                        "30000000000000004,\"length_scale\":{},\"inputs\":[1]}]}"});
    struct answer text = encoded(describe_model(first, 0));
    json_t *described = json_loads(text.bytes, 0, NULL), *request = json_loads(data, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        ck_assert_int_eq(json_object_set(request, kept[i], json_object_get(described, kept[i])), 0);
    struct answer body = encoded(request);
    struct model *second = modelled(JSON(body.bytes));
    struct answer again = encoded(describe_model(second, 0));
    ck_assert(!gp_spec_learns(&single_gp(second)->spec));
    ck_assert_str_eq(again.bytes, text.bytes);
    json_decref(described);
    free(text.bytes);
    free(body.bytes);
    free(again.bytes);
    model_release(first);
    model_release(second);
}
END_TEST

START_TEST(missing_points_keep_every_result_aligned) {
    struct model *model = modelled(JSON("{'x':[[1,2]],'y':[3]}"));
    expect_json(
        answered(to_model(model, JSON("{'model':'m','x':[[1,2],[3,null],[5,6]],'covariance':true,'samples':2,"
                                      "'gradient':true,'variance':false}"))),
        "{'model':'m','mean':[1.0,null,2.0],'covariance':[[1.0,null,2.0],[null,null,null],[3.0,null,4.0]],"
        "'samples':[[1.0,null,2.0],[3.0,null,4.0]],'mean_gradient':[[1.0,2.0],[null,null],[3.0,4.0]],'"
        "include_noise':false}");
    expect_json(
        answered(to_model(model, JSON("{'model':'m','x':[[null,2]],'interval':0.5,'include_noise':true}"))),
        "'mean':[null],'variance':[null],'lower':[null],'upper':[null],'include_noise':true}");
    model_release(model);
}
END_TEST

START_TEST(several_outputs_add_a_last_axis) {
    struct model *two = modelled(JSON("{'x':[1,2],'y':[[3,4],[5,6]]}")),
                 *one = modelled(JSON("{'x':[1],'y':[[3]]}"));
    expect_json(answered(to_model(two, JSON("{'model':'m','x':[null,2],'gradient':true,'variance':false}"))),
                "'mean':[[null,null],[1.0,2.0]],'mean_gradient':[[[null,null]],[[1.0,2.0]]]");
    expect_json(answered(to_model(one, JSON("{'model':'m','x':[2]}"))), "'mean':[[1.0]]");
    expect_csv(two, JSON("{'model':'m','x':[0.5]}"),
               "x0,mean_0,mean_1,variance_0,variance_1\n0.5,1.0,2.0,1.0,2.0\n");

    double values[] = {1, 2, 3, INFINITY};
    struct answer answer;
    struct error err;
    ck_assert(encode_loo(two, &(struct gp_loo){values, values, values, values, values, NULL}, &answer, &err));
    expect_json(answer, "'coverage95':[1.0,2.0],'mean':[[1.0,2.0],[3.0,null]]");
    model_release(two);
    model_release(one);
}
END_TEST

START_TEST(a_csv_answer_puts_the_inputs_first) {
    struct model *model = modelled(CSV(NULL, "date,depth,y\n2024-01-01,1,2\n"));
    expect_csv(
        model,
        CSV("model=m&interval=0.9",
            "depth,date\n3,31 Jan 2024\n,2024-02-01 06:00:00.5\n0.1,1969-12-31T23:00+01\n"),
        "date,depth,mean,variance,lower,upper\n2024-01-31,3,1.0,1.0,1.0,1.0\n2024-02-01T06:00:00.500Z,,,,,\n"
        "1969-12-31T22:00:00Z,0.1,2.0,2.0,2.0,2.0\n");
    model_release(model);
}
END_TEST

START_TEST(names_stay_text_in_a_spreadsheet) {
    struct model *model = modelled(CSV(NULL, "=1+1,@a,-b,\"c;=2\",\"d \"\"e\"\"\",f-g,y\n1,2,3,4,5,6,7\n"));
    expect_csv(model, JSON("{'model':'m','x':[[1,-2,3,4,5,6]],'variance':false}"),
               "'=1+1,'@a,'-b,\"c;'=2\",\"d \"\"e\"\"\",f-g,mean\n1,-2,3,4,5,6,1.0\n");
    model_release(model);
}
END_TEST

START_TEST(an_npy_answer_has_a_row_for_each_point) {
    struct model *model = modelled(JSON("{'x':[1],'y':[3]}"));
    struct answer answer = answered(
        (struct sent){.body = "{'model':'m','x':[1,null,2]}", .accept = "application/x-npy", .model = model});
    double values[6];
    ck_assert_uint_eq(answer.size, 128 + sizeof values);
    ck_assert_mem_eq(answer.bytes,
                     "\x93NUMPY\1\0\x76\0{'descr': '<f8', 'fortran_order': False, 'shape': (3, 2, )}", 69);
    memcpy(values, answer.bytes + 128, sizeof values);
    ck_assert(values[0] == 1 && values[1] == 1 && isnan(values[2]) && isnan(values[3]) && values[5] == 2);
    free(answer.bytes);
    model_release(model);
}
END_TEST

START_TEST(a_table_has_columns_for_covariances_samples_and_gradients) {
    struct model *model = modelled(JSON("{'x':[1],'y':[3]}"));
    struct sent sent = {
        .body = "{'model':'m','x':[5,6],'variance':false,'covariance':true,'samples':2,'gradient':true}"};
    expect_csv(model, sent,
               "x0,mean,covariance_0,covariance_1,samples_0,samples_1,mean_gradient_0\n"
               "5,1.0,1.0,2.0,1.0,3.0,1.0\n6,2.0,3.0,4.0,2.0,4.0,2.0\n");
    model_release(model);

    sent.model = model = modelled(JSON("{'x':[1],'y':[[3,4]]}"));
    sent.accept = "application/x-npy";
    const double expected[] = {1, 2, 1, 2, 3, 4, 1, 2, 5, 6, 1, 2, 3, 4, 5, 6, 7, 8, 3, 4, 7, 8, 3, 4};
    struct answer answer = answered(sent);
    ck_assert_ptr_nonnull(memmem(answer.bytes, 128, "(2, 6, 2, )", 11));
    ck_assert_uint_eq(answer.size, 128 + sizeof expected);
    ck_assert_mem_eq(answer.bytes + 128, expected, sizeof expected);
    free(answer.bytes);
    model_release(model);
}
END_TEST

START_TEST(an_error_is_valid_json_whatever_it_quotes) {
    struct error err;
    error_set(&err, ERROR_INVALID, "bad", "\xFF", "caf\xC3\xA9 \\ \x01\n \xED\xA0\x80 \xE2\x82");
    expect_json(encoded(describe_error(&err)), "{'code':'bad','message':'caf\u00E9 \\\\ \\u0001\\u000a "
                                               "\uFFFD\uFFFD\uFFFD \uFFFD\uFFFD','field':'\uFFFD'}");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_description_holds_the_table_and_the_parameters);
    tcase_add_test(tests, a_description_can_be_sent_back);
    tcase_add_test(tests, missing_points_keep_every_result_aligned);
    tcase_add_test(tests, several_outputs_add_a_last_axis);
    tcase_add_test(tests, a_csv_answer_puts_the_inputs_first);
    tcase_add_test(tests, names_stay_text_in_a_spreadsheet);
    tcase_add_test(tests, an_npy_answer_has_a_row_for_each_point);
    tcase_add_test(tests, a_table_has_columns_for_covariances_samples_and_gradients);
    tcase_add_test(tests, an_error_is_valid_json_whatever_it_quotes);
}
