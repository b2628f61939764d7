/* How /suggest reads and writes, and what it refuses. */
#include "base/util.h"
#include "server/format/suggest/request.h"
#include "support/decode.h"
#include "support/suite.h"

#include <math.h>

#define GOAL "'minimize':'y'"
#define LINE "'space':{'a':{'min':0,'max':1}}," GOAL

static bool send(struct sent sent, struct suggest_request *request, struct error *err) {
    struct wire wire;
    wire_open(&wire, sent);
    bool ok = decode_suggest(&wire.body, request, err);
    wire_close(&wire);
    return ok;
}

static const struct {
    const char *body, *field, *message;
} REFUSED[] = {
    {"{" GOAL "}", "space", "range or a list"},
    {"{'space':{}," GOAL "}", "space", "1 to 128"},
    {"{'space':{'a':3}," GOAL "}", "space.a", "range"},
    {"{'space':{'a':{'min':0}}," GOAL "}", "space.a", "both min and max"},
    {"{'space':{'a':{'min':2,'max':1}}," GOAL "}", "space.a", "above its max"},
    {"{'space':{'a':{'min':0,'max':1,'log':true}}," GOAL "}", "space.a", "above 0"},
    {"{'space':{'a':{'min':0,'max':1.5,'integer':true}}," GOAL "}", "space.a", "whole"},
    {"{'space':{'a':{'min':-1e308,'max':1e308}}," GOAL "}", "space.a", "must lie between"},
    {"{'space':{'a':{'min':0,'max':1,'int':true}}," GOAL "}", "space.a.int", "integer"},
    {"{'space':{'a':[]}," GOAL "}", "space.a", "choices"},
    {"{'space':{'a':['p','q','p']}," GOAL "}", "space.a[2]", "same choice"},
    {"{'space':{'a':[[1]]}," GOAL "}", "space.a[0]", "a string"},
    {"{'space':{'y':[1]}," GOAL "}", "minimize", "dimension"},
    {"{'space':{'a':[1]}}", "minimize", "goal"},
    {"{" LINE ",'explore':'y'}", "explore", "one goal"},
    {"{" LINE ",'count':257}", "count", "256"},
    {"{" LINE ",'count':0}", "count", "1"},
    {"{" LINE ",'constraints':{'c':{}}}", "constraints.c", "a min, a max"},
    {"{" LINE ",'constraints':{'c':{'min':1,'max':0}}}", "constraints.c", "below"},
    {"{" LINE ",'constraints':{'cost':{'max':0}},'trials':[{'a':0,'y':1,'costs':2}]}", "trials.cost",
     "\"costs\""},
    {"{" LINE ",'trials':3}", "trials", "list of records"},
    {"{" LINE ",'trials':[[0,1]]}", "trials", "list of records"},
    {"{" LINE ",'trials':[{}]}", "trials", "no fields"},
    {"{" LINE ",'trials':[{'y':1}]}", "trials.a", "no trial has"},
    {"{" LINE ",'trials':[{'a':0,'y':1},{'y':1}]}", "trials[1].a", "nothing"},
    {"{" LINE ",'trials':[{'a':'low','y':1}]}", "trials[0].a", "a number"},
    {"{" LINE ",'trials':[{'a':0,'y':'crashed'}]}", "trials[0].y", "\"failed\""},
    {"{'space':{'a':[1]},'minimize':'loss','trials':[{'a':1,'los':1}]}", "trials.loss", "\"los\""},
    {"{'space':{'a':{'min':1,'max':9,'log':true}}," GOAL ",'trials':[{'a':0}]}", "trials[0].a", "above 0"},
    {"{'space':{'a':{'min':1,'max':9,'integer':true}}," GOAL ",'trials':[{'a':1.5}]}", "trials[0].a",
     "whole"},
};

START_TEST(a_bad_space_or_trial_is_named) {
    struct suggest_request request;
    struct error err = {0};
    ck_assert(!send((struct sent){.body = REFUSED[_i].body}, &request, &err));
    ck_assert_int_eq(err.kind, ERROR_INVALID);
    ck_assert_str_eq(err.field, REFUSED[_i].field);
    ck_assert_msg(strstr(err.message, REFUSED[_i].message), "%s", err.message);
    suggest_request_clear(&request);
}
END_TEST

#define QUERY                                                                                                \
    "space={\"-r\":{\"min\":0,\"max\":2},\"k\":[\"=a\",0.5,true,null]}&minimize=y&constraints={\"c\":{"      \
    "\"max\":1}}"

static const struct sent SAME_TRIALS[] = {
    {.query = QUERY,
     .body = "{'trials':[{'-r':0.5,'k':'=a','y':1.5,'c':0},{'k':0.50,'-r':1},{'-r':3,'k':true,'y':'failed'},"
             "{'-r':0,'k':null,'y':2,'c':'failed'},{'-r':0,'k':'gone','y':null}]}"},
    {.type = "text/csv",
     .query = QUERY,
     .body = "'-r,k,y,c\n0.5,'=a,1.5,0\n1,5e-1,,\n3,True,nan,\n\n0,,2,inf\n0,gone,NA,\n"},
    {.type = "text/csv",
     .query = QUERY,
     .body = "\xEF\xBB\xBFid;c;y;k;-r\r\n1;0;1,5;=a;0,5\r\n2;;;0,5;1\r\n3;;FAILED;TRUE;3\r\n4;failed;2;;"
             "0\r\n5;;;gone;0\r\n;;;;\r\n"},
};

START_TEST(records_and_tables_give_the_same_trials) {
    static const double x[] = {0.25, 0, 0.5, 1, 1.5, 2, 0, 3, 0, 4};
    static const enum trial_state states[] = {TRIAL_DONE, TRIAL_PENDING, TRIAL_FAILED, TRIAL_FAILED,
                                              TRIAL_PENDING};
    struct suggest_request request;
    struct error err = {0};
    ck_assert_msg(send(SAME_TRIALS[_i], &request, &err), "%s", err.message);
    ck_assert_uint_eq(request.study.n, 5);
    for (size_t i = 0; i < COUNT_OF(x); i++)
        ck_assert_double_eq(request.study.x[i], x[i]);
    ck_assert_mem_eq(request.study.states, states, sizeof states);
    ck_assert_double_eq(study_loss(&request.study, 0), 1.5);
    ck_assert(study_is_feasible(&request.study, 0));
    ck_assert_uint_eq(request.warnings.count, 1);
    ck_assert_str_eq(request.warnings.items[0].code, "outside_space");
    suggest_request_clear(&request);
}
END_TEST

START_TEST(no_trials_may_be_sent_in_any_way) {
    static const struct sent empty[] = {{.query = QUERY, .body = "{'trials':[ ]}"},
                                        {.query = QUERY, .body = "{'trials':null}"},
                                        {.type = "text/csv", .query = QUERY, .body = ""},
                                        {.type = "text/csv", .query = QUERY, .body = "-r,k,y,c\n"}};
    struct suggest_request request;
    struct error err = {0};
    ck_assert_msg(send(empty[_i], &request, &err), "%s", err.message);
    ck_assert_uint_eq(request.study.n, 0);
    suggest_request_clear(&request);
}
END_TEST

START_TEST(a_table_names_the_row_at_fault) {
    struct suggest_request request;
    struct error err = {0};
    ck_assert(!send((struct sent){.type = "text/csv", .query = QUERY, .body = "-r,k,y,c\n0,,1,0\n\nx,,1,0\n"},
                    &request, &err));
    ck_assert_msg(strstr(err.message, "row 4 has \"x\" for \"-r\""), "%s", err.message);
    suggest_request_clear(&request);
}
END_TEST

START_TEST(a_table_of_suggestions_keeps_text_as_text) {
    struct suggest_request request;
    struct error err = {0};
    struct answer answer;
    struct suggestions made = {.count = 4, .x = (double[]){0.25, 0, 1, 1, 0, 2, 0.5, 3}, .best = NO_TRIAL};
    ck_assert(send((struct sent){.query = QUERY, .body = "{}", .accept = "text/csv"}, &request, &err));
    ck_assert(encode_suggestions(&request, &made, &answer, &err));
    static const char expected[] = "'-r,k\n0.5,'=a\n2.0,0.5\n0.0,true\n1.0,\n";
    ck_assert_uint_eq(answer.size, strlen(expected));
    ck_assert_mem_eq(answer.bytes, expected, answer.size);
    free(answer.bytes);
    suggest_request_clear(&request);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bad_space_or_trial_is_named, 0, COUNT_OF(REFUSED));
    tcase_add_loop_test(tests, records_and_tables_give_the_same_trials, 0, COUNT_OF(SAME_TRIALS));
    tcase_add_loop_test(tests, no_trials_may_be_sent_in_any_way, 0, 4);
    tcase_add_test(tests, a_table_names_the_row_at_fault);
    tcase_add_test(tests, a_table_of_suggestions_keeps_text_as_text);
}
