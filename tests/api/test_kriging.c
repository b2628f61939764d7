/* Ordinary and universal kriging, at a point and over a block, against gstat 2.1-0. kriging.r prints its
 * values. */
#include "base/util.h"
#include "support/daemon.h"
#include "support/suite.h"

static const char FIT[] = "{'model':'m','mean':%s,'noise_variance':0.2,"
                          "'kernel':{'type':'matern12','variance':1.5,'length_scale':2,'inputs':[0,1]},"
                          "'x':[[0.3,1.2,110],[1.7,0.4,240],[2.9,2.2,180],[0.8,3.6,90],[3.8,0.9,320],"
                          "[2.1,4.4,150],[4.6,3.1,260],[1.4,2.3,200],[3.3,3.9,130],[4.9,4.7,300]],"
                          "'y':[4.1,6.3,5.2,3.0,7.9,4.9,6.0,5.8,3.7,7.4]}";
static const char POINT[] = "{'model':'m','x':[[2.5,1.5,400]]}";
static const char BLOCK[] =
    "{'model':'m','average':true,'x':[[2,1.25,400],[3,1.25,400],[2,1.75,400],[3,1.75,400]]}";

struct estimate {
    double mean, variance;
};

static const struct {
    const char *mean;
    struct estimate point, block;
} cases[] = {
    {.mean = "'constant'",
     .point = {5.98585280731, 0.688617594817},
     .block = {6.01674248998, 0.335954379526}},
    {.mean = "{'type':'linear','inputs':[0,1]}",
     .point = {6.05810505283, 0.689781637727},
     .block = {6.09274865918, 0.337179544625}},
    {.mean = "{'type':'linear','inputs':[2]}",
     .point = {9.62242464728, 1.51004820069},
     .block = {9.61681471291, 1.14097863217}},
};

static void expect_estimate(const char *request, struct estimate expected) {
    struct reply reply = daemon_post(daemon_shared(), "/predict", "%s", request);
    assert_close(reply_number(&reply, "mean.0"), expected.mean, 1e-9);
    assert_close(reply_number(&reply, "variance.0"), expected.variance, 1e-9);
    reply_clear(&reply);
}

START_TEST(kriging_agrees_with_gstat) {
    expect_status(daemon_post(daemon_shared(), "/fit", FIT, cases[_i].mean), 200);
    expect_estimate(POINT, cases[_i].point);
    expect_estimate(BLOCK, cases[_i].block);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kriging_agrees_with_gstat, 0, COUNT_OF(cases));
}
