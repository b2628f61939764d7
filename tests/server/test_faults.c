/* Failed allocations and a failing device, in gprd_faulty. Holding a launch also lines requests up. */
#include "base/util.h"
#include "faults.h"
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct daemon *start_faulty(const char *const *flags, struct faults **faults) {
    struct daemon *daemon = daemon_new();
    char variable[128];
    snprintf(variable, sizeof variable, "FAULT_FILE=%s/faults", daemon->directory);
    ck_assert_ptr_nonnull(*faults = faults_map(strchr(variable, '=') + 1));
    daemon->suffix = "_faulty";
    daemon->environment = LIST(variable);
    daemon_launch(daemon, flags);
    daemon->environment = NULL;
    return daemon;
}

#define POINTS "\"x\":[0.1,0.2,0.4,0.8],\"y\":[1,2,4,3]"
#define FIXED "\"kernel\":{\"type\":\"matern32\",\"variance\":1,\"length_scale\":1},\"noise_variance\":0.1"
#define DENSE "\"solver\":\"dense\"" /* It launches kernels for any number of rows. */

static const struct call calls[] = {
    {.path = "/fit", .body = "{\"model\":\"other\"," POINTS "," FIXED "}"},
    {.path = "/fit", .body = "{\"persist\":false,\"optimize\":{\"max_evaluations\":3}," POINTS "}"},
    {.path = "/fit?model=table&noise_variance=0.1&optimize=%7B%22max_evaluations%22:1%7D",
     .body = "date,v\n2020-01-01,1\n2020-01-03,\n2020-01-09,2\n",
     .headers = LIST("Content-Type: text/csv")},
    {.path = "/predict", .body = "{\"model\":\"kept\",\"x\":[0.3,null],\"interval\":0.9,\"gradient\":true}"},
    {.path = "/predict", .body = "{\"model\":\"kept\",\"x\":[0.3,0.4],\"covariance\":true,\"samples\":2}"},
    {.path = "/models/other/append", .body = "{\"x\":[0.5],\"y\":[1]}"},
    {.path = "/fit?model=near&method=vecchia&gradient=true", .body = "{" POINTS "," FIXED "}"},
    {.path = "/predict", .body = "{\"model\":\"near\",\"x\":[0.3],\"gradient\":true}"},
    {.path = "/fit", .body = "{\"model\":\"dense\"," POINTS "," FIXED "," DENSE "}"},
    {.path = "/predict", .body = "{\"model\":\"dense\",\"x\":[0.3,0.4],\"gradient\":true,\"samples\":2}"},
    {.path = "/models/dense/loo"},
    {.path = "/models/dense/append", .body = "{\"x\":[0.5],\"y\":[1]}"},
    {.path = "/models/near/loo"},
    {.path = "/models/kept/loo"},
    {.path = "/models/kept/file"},
    {.path = "/models/kept"},
    {.path = "/models/absent"},
    {.path = "/health"},
    {.path = "/fit",
     .body = "{\"model\":\"job\"," POINTS "," FIXED "}",
     .headers = LIST("Prefer: respond-async")},
};

static bool is_repeatable(const struct call *call) {
    return !call->body || strcmp(call->path, "/predict") == 0;
}

/* Fails the first allocation of a call, then the second, and so on until there is none left to fail. */
static void fail_each_allocation(const struct daemon *daemon, struct faults *faults,
                                 const struct call *call) {
    struct reply sound = daemon_call(daemon, *call);
    long index = 0;
    for (bool failed = true; failed;) {
        faults->countdown = ++index;
        struct reply reply = daemon_call(daemon, *call);
        if (reply.status == 202)
            usleep(5000); /* for the job's own allocations */
        failed = atomic_exchange(&faults->countdown, 0) <= 0;
        bool is_refused = failed && (reply.status == 503 || reply.status == 0);
        bool is_right = reply.status == sound.status &&
                        (!is_repeatable(call) || strcmp(call->path, "/health") == 0 ||
                         (reply.size == sound.size && memcmp(reply.body, sound.body, sound.size) == 0));
        ck_assert_msg(is_refused || is_right, "%s with allocation %ld failing: %ld %.500s", call->path, index,
                      reply.status, reply.body);
        reply_clear(&reply);
    }
    ck_assert_int_gt(index, 1);
    reply_clear(&sound);
}

START_TEST(every_failed_allocation_is_survived) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(NULL, &faults);
    wave_fit(daemon, "kept", 30);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        fail_each_allocation(daemon, faults, &calls[i]);
    metric_await(daemon, "gprd_jobs", 0);
    metric_await(daemon, "gprd_request_memory_bytes", 0);
    wave_check(daemon, "kept");
    daemon_free(daemon);
}
END_TEST

START_TEST(a_failed_or_hung_device_fails_health_and_ends_the_daemon) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(LIST("--step-timeout", _i == LAUNCH_HANGS ? "0.5" : "300"), &faults);
    faults->launch = _i;
    int victim = raw_post(daemon, "/fit", "{" POINTS "," FIXED "," DENSE "}");
    daemon_await_log(daemon, _i == LAUNCH_HANGS ? "--step-timeout" : "the device has failed");
    struct reply health = daemon_get(daemon, "/health");
    expect_error(health, health.status ? 503 : 0,
                 health.status ? "device_fault" : NULL); /* It may have gone. */
    expect_status(raw_finish(victim), _i == LAUNCH_HANGS ? 0 : 503);
    ck_assert_int_eq(daemon_wait(daemon), 1);
    daemon_free(daemon);
}
END_TEST

START_TEST(a_device_that_lacks_resources_refuses_and_carries_on) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(NULL, &faults);
    const char *members = "'model':'kept','solver':'dense'," WAVE_FIXED;
    faults->launch = LAUNCH_LACKS_RESOURCES;
    expect_error(wave_post(daemon, "/fit", wave_body(300, "%s", members)), 503, "out_of_memory");
    faults->launch = LAUNCH_WORKS;
    expect_status(daemon_get(daemon, "/health"), 200);
    expect_status(wave_post(daemon, "/fit", wave_body(300, "%s", members)), 200);
    wave_check(daemon, "kept");
    daemon_free(daemon);
}
END_TEST

/* Only PoCL, the CPU's driver, needs a disk to compile. */
START_TEST(a_full_cache_refuses_only_new_shapes) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(NULL, &faults);
    const char *fit = "{" POINTS ",'method':'exact','kernel':'rbf'}";
    struct reply health = daemon_get(daemon, "/health");
    bool is_cpu = strcmp(reply_text(&health, "device.type"), "cpu") == 0;
    wave_fit(daemon, "kept", 30);
    faults->disk_full = true;
    expect_error(daemon_post(daemon, "/fit", "%s", fit), is_cpu ? 507 : 200, is_cpu ? "cache_full" : NULL);
    wave_check(daemon, "kept");
    faults->disk_full = false;
    expect_status(daemon_post(daemon, "/fit", "%s", fit), 200);
    reply_clear(&health);
    daemon_free(daemon);
}
END_TEST

enum { CLIENTS = 12 };

static void make_query(char body[256], int client) {
    static const char *const options[] = {"", "", ",\"variance\":false",
                                          ",\"interval\":0.9,\"include_noise\":true"};
    snprintf(body, 256, "{\"model\":\"%s\",\"x\":[%g%s]%s}", client < 8 ? "kept" : "other", client / 13.0,
             client % 3 ? "" : ",0.77", options[client % 4]);
}

static void expect_same_numbers(const struct reply *merged, const struct reply *alone) {
    ck_assert_uint_eq(json_object_size(merged->json), json_object_size(alone->json));
    for (const char *const *key = LIST("mean", "variance", "lower", "upper"); *key; key++) {
        const json_t *ours = reply_at(merged, *key), *theirs = reply_at(alone, *key);
        ck_assert_uint_eq(json_array_size(ours), json_array_size(theirs));
        for (size_t i = 0; i < json_array_size(ours); i++)
            ck_assert_double_eq_tol(json_number_value(json_array_get(ours, i)),
                                    json_number_value(json_array_get(theirs, i)), 1e-11);
    }
}

START_TEST(merged_predictions_equal_lone_ones) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(NULL, &faults);
    wave_fit(daemon, "kept", 30);
    wave_fit(daemon, "other", 7);
    faults->launch = LAUNCH_HANGS;
    int holder = raw_post(daemon, "/fit", "{" POINTS "," FIXED "," DENSE "}"), clients[CLIENTS];
    AWAIT(faults->hung);
    char body[256];
    for (int i = 0; i < CLIENTS; i++) {
        make_query(body, i);
        clients[i] = raw_post(daemon, "/predict", body);
    }
    metric_await(daemon, "gprd_queued_predictions", CLIENTS);
    faults->launch = LAUNCH_WORKS;
    expect_status(raw_finish(holder), 200);
    for (int i = 0; i < CLIENTS; i++) {
        make_query(body, i);
        struct reply merged = raw_finish(clients[i]), alone = daemon_post(daemon, "/predict", "%s", body);
        expect_same_numbers(&merged, &alone);
        expect_status(merged, 200);
        expect_status(alone, 200);
    }
    ck_assert_double_gt(metric_value(daemon, "gprd_merged_predictions_total"), 0);
    daemon_free(daemon);
}
END_TEST

/* Each factor takes 64 MB. A GPU may finish the fit in one step, and then there is no waiting. */
START_TEST(a_rebuild_waits_for_the_memory_of_a_paused_fit) {
    struct faults *faults;
    struct daemon *daemon = start_faulty(LIST("--device-memory", "110M"), &faults);
    const char *members = "'solver':'dense'," WAVE_FIXED;
    expect_status(wave_post(daemon, "/fit", wave_body(4000, "'model':'evicted',%s", members)), 200);
    expect_status(wave_post(daemon, "/fit", wave_body(4000, "'model':'other',%s", members)), 200);
    faults->launch = LAUNCH_HANGS;
    struct job_path job = job_submit(daemon, wave_body(4000, "'model':'paused',%s", members));
    AWAIT(faults->hung);
    int client = raw_post(daemon, "/predict", "{\"model\":\"evicted\",\"x\":[0.3]}");
    metric_await(daemon, "gprd_queued_predictions", 1);
    usleep(100000); /* from being counted to joining its lane */
    faults->launch = LAUNCH_WORKS;

    struct reply reply = raw_finish(client), health = daemon_get(daemon, "/health");
    ck_assert_double_eq_tol(reply_number(&reply, "mean.0"), sin(6 * 0.3), 0.02);
    expect_status(job_await(daemon, job, "done"), 200);
    if (strcmp(reply_text(&health, "device.type"), "cpu") == 0)
        ck_assert_double_ge(metric_value(daemon, "gprd_device_memory_waits_total"), 1);
    reply_clear(&reply);
    reply_clear(&health);
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_failed_allocation_is_survived);
    tcase_add_loop_test(tests, a_failed_or_hung_device_fails_health_and_ends_the_daemon, LAUNCH_FAILS,
                        LAUNCH_HANGS + 1);
    tcase_add_test(tests, a_device_that_lacks_resources_refuses_and_carries_on);
    tcase_add_test(tests, a_full_cache_refuses_only_new_shapes);
    tcase_add_test(tests, merged_predictions_equal_lone_ones);
    tcase_add_test(tests, a_rebuild_waits_for_the_memory_of_a_paused_fit);
}
