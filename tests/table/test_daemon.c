/* Labels through the real daemon: groups, horizons, new levels, and a model's file. */
#include "support/daemon.h"
#include "support/suite.h"

#include <string.h>

#define FIXED "&persist=false&noise_variance=0.01&kernel=%7B%22variance%22:1,%22length_scale%22:30%7D"
#define SHOPS                                                                                                \
    "id,shop,month,y\n1,b,2024-01-01,5\n2,a,2024-02-01,1\n3,b,2024-02-01,6\n4,a,2024-03-01,2\n5,a,2024-04-"  \
    "01,\n"

static struct reply post_table(const char *path, const char *body, const char *accept) {
    return daemon_call(
        daemon_shared(),
        (struct call){.path = path, .headers = LIST("Content-Type: text/csv", accept), .body = body});
}

START_TEST(a_horizon_covers_every_group_or_one) {
    struct daemon *daemon = daemon_shared();
    struct reply fit = post_table("/fit?model=shops&group=shop" FIXED, SHOPS, NULL);
    ck_assert(fit.status == 200 && reply_number(&fit, "groups") == 2);
    ck_assert_ptr_nonnull(strstr(fit.body, "\"group_labels\":[\"b\",\"a\"],\"group\":\"shop\""));
    ck_assert_str_eq(reply_text(&fit, "ignored.0.column"), "id");
    struct reply all = daemon_post(daemon, "/predict", "{'model':'shops','horizon':2}");
    ck_assert_msg(strstr(all.body, "\"x\":[\"2024-03-01\",\"2024-04-01\",\"2024-04-01\",\"2024-05-01\"],"
                                   "\"group\":[\"b\",\"b\",\"a\",\"a\"],\"include_noise\":true"),
                  "%s", all.body);
    struct reply same = daemon_post(
        daemon, "/predict",
        "{'model':'shops','x':['2024-05-01','2024-03-01'],'group':['a','b'],'include_noise':true}");
    assert_close(reply_number(&same, "mean.0"), reply_number(&all, "mean.3"), 1e-12);
    assert_close(reply_number(&same, "variance.1"), reply_number(&all, "variance.0"), 1e-12);
    struct reply one =
        post_table("/predict?model=shops&horizon=1&group=a&variance=false", "", "Accept: text/csv");
    ck_assert_msg(strstr(one.body, "month,mean,shop\n2024-04-01,") &&
                      strcmp(one.body + one.size - 3, ",a\n") == 0,
                  "%s", one.body);
    struct reply tensor = daemon_post(
        daemon, "/v2/models/shops/infer",
        "{'parameters':{'group':'a'},'inputs':[{'name':'x','datatype':'FP64','shape':[1],'data':[19844]}]}");
    assert_close(reply_number(&tensor, "outputs.0.data.0"), reply_number(&all, "mean.3"), 1e-12);
    struct reply loo = daemon_get(daemon, "/models/shops/loo");
    ck_assert_ptr_nonnull(strstr(loo.body, "\"rows\":[2,3,4,5]"));

    expect_error(post_table("/predict?model=shops", "shop,month\nc,2024-01-01\n", NULL), 400,
                 "no group \"c\"");
    expect_error(daemon_post(daemon, "/predict", "{'model':'shops','x':['2024-05-01']}"), 400,
                 "group is required");
    expect_error(daemon_post(daemon, "/predict", "{'model':'shops','x':[1],'horizon':1}"), 400, "horizon");
    expect_error(daemon_post(daemon, "/predict", "{'model':'shops','horizon':1e15}"), 413, "--max-rows");
    expect_status(post_table("/models/shops/append", "shop,month,y\nc,2024-01-01,3\nc,2024-02-01,4\n", NULL),
                  200);
    expect_status(post_table("/predict?model=shops", "shop,month\nc,2024-01-01\n", NULL), 200);
    struct reply *replies[] = {&fit, &all, &same, &one, &tensor, &loo};
    for (size_t i = 0; i < sizeof replies / sizeof(struct reply *); i++)
        reply_clear(replies[i]);
}
END_TEST

START_TEST(levels_outlive_an_append_and_an_import) {
    struct daemon *daemon = daemon_shared();
    static const char points[] =
        "{'model':'%s','x':[{'cut':'Good','lat':1,'lon':1},{'cut':'Poor','lat':1,'lon':1}]}";
    expect_status(post_table("/fit?model=cuts" FIXED,
                             "id,cut,lat,lon,y\n1,Good,1,1,5\n2,Ideal,2,3,6\n3,Good,3,2,7\n", NULL),
                  200);
    struct reply before = daemon_post(daemon, "/predict", points, "cuts");
    ck_assert_str_eq(reply_text(&before, "warnings.0.code"), "unseen_level");
    ck_assert(reply_number(&before, "variance.1") > reply_number(&before, "variance.0"));
    expect_status(daemon_post(daemon, "/models/cuts/append", "{'x':[{'cut':'poor','lat':1,'lon':1,'y':2}]}"),
                  200);

    struct reply file = daemon_get(daemon, "/models/cuts/file");
    struct reply copy = daemon_call(
        daemon,
        (struct call){.method = "PUT", .path = "/models/copy/file", .body = file.body, .size = file.size});
    ck_assert_str_eq(reply_text(&copy, "categories.cut.2"), "poor");
    ck_assert_str_eq(reply_text(&copy, "ignored.0.column"), "id");
    struct reply after = daemon_post(daemon, "/predict", points, "copy");
    ck_assert(!strstr(after.body, "warnings") &&
              reply_number(&after, "mean.1") < reply_number(&before, "mean.1"));
    struct reply indexed =
        daemon_post(daemon, "/v2/models/copy/infer",
                    "{'inputs':[{'name':'x','datatype':'FP64','shape':[1,3],'data':[2,1,1]}]}");
    assert_close(reply_number(&indexed, "outputs.0.data.0"), reply_number(&after, "mean.1"), 1e-12);
    struct reply *replies[] = {&before, &file, &copy, &after, &indexed};
    for (size_t i = 0; i < sizeof replies / sizeof(struct reply *); i++)
        reply_clear(replies[i]);
}
END_TEST

START_TEST(an_exposure_is_a_column_a_list_or_one_number) {
    struct reply fit = post_table("/fit?model=claims&likelihood=poisson&exposure=years&persist=false&kernel=%"
                                  "7B%22variance%22:1,%22length_scale%22:30%7D",
                                  "age,claims,years\n20,4,2\n30,1,0.5\n40,9,\n50,7,10\n", NULL);
    ck_assert_msg(fit.status == 200 && reply_number(&fit, "d") == 1 && reply_number(&fit, "n") == 3, "%s",
                  fit.body);
    ck_assert_str_eq(reply_text(&fit, "exposure"), "years");
    expect_status(post_table("/models/claims/append", "years,age,claims\n3,60,2\n", NULL), 200);
    expect_error(post_table("/models/claims/append", "age,claims\n60,2\n", NULL), 400, "\"years\"");
    struct reply rate = post_table("/predict?model=claims", "age\n25\n", NULL);
    ck_assert_str_eq(reply_text(&rate, "warnings.0.code"), "no_exposure");
    struct reply counts[] = {
        post_table("/predict?model=claims", "years,age\n4,25\n", NULL),
        post_table("/predict?model=claims&exposure=4", "age\n25\n", NULL),
        post_table("/predict?model=claims", "25,4\n", NULL),
        daemon_post(daemon_shared(), "/predict", "{'model':'claims','x':[25],'exposure':[4]}")};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        assert_close(reply_number(&counts[i], "mean.0"), 4 * reply_number(&rate, "mean.0"), 1e-9);
        reply_clear(&counts[i]);
    }
    reply_clear(&rate);
    reply_clear(&fit);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_horizon_covers_every_group_or_one);
    tcase_add_test(tests, an_exposure_is_a_column_a_list_or_one_number);
    tcase_add_test(tests, levels_outlive_an_append_and_an_import);
}
