/* The calls of the interface, on good input and bad. */
#include "base/util.h"
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

START_TEST(health_names_the_device_and_the_limits) {
    struct reply reply = daemon_get(daemon_shared(), "/health");
    ck_assert_str_eq(reply_text(&reply, "status"), "ok");
    ck_assert_str_eq(reply_text(&reply, "version"), GPRD_VERSION);
    ck_assert_ptr_nonnull(strstr("gpu cpu", reply_text(&reply, "device.type")));
    ck_assert_ptr_nonnull(strstr("tensor portable cpu", reply_text(&reply, "device.tile_path")));
    ck_assert_double_ge(reply_number(&reply, "limits.exact_limit"), 1000);
    ck_assert_double_ge(reply_number(&reply, "limits.max_rows"), 1e7);
    daemon_await_log(daemon_shared(), reply_text(&reply, "device.name"));
    expect_status(reply, 200);
}
END_TEST

/* With one point, K = 2 + 0.5, and k = 2 (1 + sqrt 3) exp(-sqrt 3) at a distance of one length scale. */
START_TEST(a_model_is_fitted_used_listed_and_deleted) {
    struct daemon *daemon = daemon_shared();
    struct reply fit = daemon_post(daemon, "/fit",
                                   "{'model':'one','x':[0],'y':[3],'mean':0,'noise_variance':0.5,"
                                   "'kernel':{'type':'matern32','variance':2,'length_scale':4}}");
    double likelihood = -0.5 * (9 / 2.5 + log(2 * M_PI * 2.5)), k = 2 * (1 + sqrt(3)) * exp(-sqrt(3));
    assert_close(reply_number(&fit, "log_marginal_likelihood"), likelihood, 1e-12);
    ck_assert_double_ge(reply_number(&fit, "timing_ms.total"), reply_number(&fit, "timing_ms.compute"));
    expect_status(fit, 200);

    struct reply reply = daemon_post(daemon, "/predict", "{'model':'one','x':[4]}");
    assert_close(reply_number(&reply, "mean.0"), k * 3 / 2.5, 1e-12);
    assert_close(reply_number(&reply, "variance.0"), 2 - k * k / 2.5, 1e-12);
    reply_clear(&reply);

    reply = daemon_get(daemon, "/models/one");
    assert_close(reply_number(&reply, "log_marginal_likelihood"), likelihood, 1e-12);
    reply_clear(&reply);
    reply = daemon_get(daemon, "/models");
    ck_assert_str_eq(reply_text(&reply, "models.0.model"), "one");
    reply_clear(&reply);

    expect_status(daemon_delete(daemon, "/models/one"), 200);
    expect_error(daemon_delete(daemon, "/models/one"), 404, "one");
    expect_error(daemon_post(daemon, "/predict", "{'model':'one','x':[4]}"), 404, "one");
}
END_TEST

START_TEST(unnamed_models_get_different_names) {
    struct daemon *daemon = daemon_shared();
    struct reply first = wave_post(daemon, "/fit", wave_body(30, WAVE_FIXED));
    struct reply second = wave_post(daemon, "/fit", wave_body(30, WAVE_FIXED));
    ck_assert_str_ne(reply_text(&first, "model"), reply_text(&second, "model"));
    wave_check(daemon, reply_text(&first, "model"));
    reply_clear(&first);
    reply_clear(&second);
}
END_TEST

static const struct {
    const char *path, *body;
    long status;
    const char *text;
} bad_posts[] = {
    {"/fit", "", 400, NULL},
    {"/fit", "{'model':'kept','x':[1,2", 400, NULL},
    {"/fit", "{'model':'kept','x':[[1,2],[3]],'y':[1,2]}", 400, "x[1]"},
    {"/fit", "{'model':'kept','x':[1,2],'y':[1]}", 400, "y"},
    {"/fit", "{'model':'kept','x':[1,2],'y':true}", 400, "y"},
    {"/fit", "{'model':'kept','x':[1,2],'y':[1,2],'kernal':'rbf'}", 400, "kernel"},
    {"/fit", "{'model':'../up','x':[1,2],'y':[1,2]}", 400, "model"},
    {"/fit", "{'model':'kept','x':[1,1],'y':[1,2],'kernel':'matern32','noise_variance':0}", 422, NULL},
    {"/predict", "{'model':'kept','x':[[1,2]]}", 400, "x"},
    {"/predict", "{'model':'absent','x':[1]}", 404, "absent"},
    {"/predict?model=kept%00x", "{'x':[1]}", 400, "%00"},
    {"/models/kept/append", "{'x':[[1,2]],'y':[1]}", 400, "x"},
    {"/models/absent/append", "{'x':[1],'y':[1]}", 404, "absent"},
    {"/nowhere", "{}", 404, "/nowhere"},
    {"/health", "{}", 405, "GET"},
};

START_TEST(bad_input_is_refused_and_the_model_carries_on) {
    struct daemon *daemon = daemon_shared();
    wave_fit(daemon, "kept", 30);
    for (size_t i = 0; i < COUNT_OF(bad_posts); i++)
        expect_error(daemon_post(daemon, bad_posts[i].path, "%s", bad_posts[i].body), bad_posts[i].status,
                     bad_posts[i].text);
    wave_check(daemon, "kept");
}
END_TEST

START_TEST(paths_and_methods_are_exact) {
    struct daemon *daemon = daemon_shared();
    wave_fit(daemon, "kept", 30);
    expect_status(daemon_delete(daemon, "/models/kept%00other"), 404);
    expect_status(daemon_get(daemon, "/models/kept%2Floo"), 404);
    expect_status(daemon_get(daemon, "/models/.."), 404);
    expect_status(daemon_get(daemon, "/models/%ff%fe"), 404);
    expect_status(daemon_get(daemon, "/models//loo"), 404);
    expect_error(daemon_get(daemon, "/models/kept?verbose=1"), 400, "verbose");
    char long_path[400] = "/models/";
    memset(long_path + strlen(long_path), 'k', 300);
    expect_status(daemon_get(daemon, long_path), 404);

    struct reply reply = daemon_call(daemon, (struct call){.method = "PATCH", .path = "/models/kept"});
    ck_assert(reply_has_header(&reply, "Allow: GET, HEAD, DELETE\r"));
    expect_status(reply, 405);
    expect_status(daemon_call(daemon, (struct call){.method = "HEAD", .path = "/models/kept"}), 200);
    expect_status(daemon_call(daemon, (struct call){.method = "HEAD", .path = "/nowhere"}), 404);
}
END_TEST

static struct reply get_target(const char *target, const char *host) {
    char head[512];
    snprintf(head, sizeof head, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n", target, host);
    int socket = raw_open(daemon_shared());
    raw_send(socket, head);
    return raw_finish(socket);
}

START_TEST(a_target_may_be_a_whole_url) {
    wave_fit(daemon_shared(), "kept", 30);
    for (const char *const *url = LIST("http://localhost/health", "HTTPS://127.0.0.1:1/models/kept",
                                       "http://[::1]:8470", "http://localhost?a=b");
         *url; url++)
        expect_status(get_target(*url, "other.example"), 200);
    expect_error(get_target("http://localhost/models?verbose=1", "localhost"), 400, "verbose");
    expect_error(get_target("http://other.example/models", "localhost"), 403, "other.example");
    for (const char *const *url = LIST("http://localhost:1@other.example/models", "http:///models",
                                       "ftp://localhost/models", "http://localhost%2Fmodels", "http");
         *url; url++)
        expect_status(get_target(*url, "localhost"), 404);
}
END_TEST

START_TEST(a_chunked_body_is_read) {
    wave_fit(daemon_shared(), "kept", 30);
    char *body = wave_query("kept", 20000);
    struct call call = {.path = "/predict", .body = body, .headers = LIST("Transfer-Encoding: chunked")};
    struct reply reply = daemon_call(daemon_shared(), call);
    ck_assert_double_eq_tol(reply_number(&reply, "mean.10000"), sin(3), 0.02);
    reply_clear(&reply);
    free(body);
}
END_TEST

START_TEST(a_model_travels_as_a_file) {
    struct daemon *daemon = daemon_shared();
    wave_fit(daemon, "original", 40);
    struct reply file = daemon_get(daemon, "/models/original/file");
    struct call put = {.method = "PUT", .path = "/models/copy/file", .body = file.body, .size = file.size};
    expect_status(daemon_call(daemon, put), 200);
    struct reply ours = daemon_get(daemon, "/models/original/loo"),
                 theirs = daemon_get(daemon, "/models/copy/loo");
    ck_assert_uint_eq(json_array_size(reply_at(&ours, "mean")), 40);
    assert_close(reply_number(&theirs, "rmse"), reply_number(&ours, "rmse"), 1e-9);

    put.size--;
    expect_status(daemon_call(daemon, put), 400);
    put.path = "/models/.hidden/file";
    expect_error(daemon_call(daemon, put), 400, "name");
    wave_check(daemon, "copy");
    reply_clear(&file);
    reply_clear(&ours);
    reply_clear(&theirs);
}
END_TEST

enum { APPENDERS = 8, APPENDS = 5 };

struct appender {
    const struct daemon *daemon;
    int index, acknowledged;
};

static void *append_rows(void *context) {
    struct appender *appender = context;
    for (int i = 0; i < APPENDS; i++) {
        double x = (appender->index * APPENDS + i) / 41.0;
        struct reply reply =
            daemon_post(appender->daemon, "/models/growing/append", "{'x':[%g],'y':[%g]}", x, sin(6 * x));
        appender->acknowledged += reply.status == 200;
        reply_clear(&reply);
    }
    return NULL;
}

START_TEST(concurrent_appends_on_two_replicas_are_all_kept) {
    struct daemon *replicas[] = {daemon_shared(),
                                 daemon_start(LIST("--state-dir", daemon_shared()->state_dir))};
    wave_fit(replicas[0], "growing", 10);
    struct appender appenders[APPENDERS];
    pthread_t threads[APPENDERS];
    for (int i = 0; i < APPENDERS; i++) {
        appenders[i] = (struct appender){replicas[i % 2], i, 0};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, append_rows, &appenders[i]), 0);
    }
    for (int i = 0; i < APPENDERS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < APPENDERS; i++)
        ck_assert_int_eq(appenders[i].acknowledged, APPENDS);
    struct reply reply = daemon_get(replicas[1], "/models/growing");
    ck_assert_double_eq(reply_number(&reply, "n"), 10 + APPENDERS * APPENDS);
    reply_clear(&reply);
    daemon_free(replicas[1]);
}
END_TEST

START_TEST(each_request_is_one_log_line_and_is_counted) {
    struct daemon *daemon = daemon_shared();
    const char *series = "gprd_requests_total{method=\"GET\",route=\"/models/{name}\",status=\"404\"}";
    double before = metric_value(daemon, series);
    expect_status(daemon_get(daemon, "/models/a%0Ab%20200%1B%5C"), 404);
    daemon_await_log(daemon, " 127.0.0.1 GET /models/a\\x0ab\\x20200\\x1b\\x5c 404 ms=");
    metric_await(daemon, series, before + 1);
    wave_fit(daemon, "logged", 30);
    daemon_await_log(daemon, " name=logged\n");
    metric_await(daemon, "gprd_request_memory_bytes", 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, health_names_the_device_and_the_limits);
    tcase_add_test(tests, a_model_is_fitted_used_listed_and_deleted);
    tcase_add_test(tests, each_request_is_one_log_line_and_is_counted);
    tcase_add_test(tests, unnamed_models_get_different_names);
    tcase_add_test(tests, bad_input_is_refused_and_the_model_carries_on);
    tcase_add_test(tests, paths_and_methods_are_exact);
    tcase_add_test(tests, a_target_may_be_a_whole_url);
    tcase_add_test(tests, a_chunked_body_is_read);
    tcase_add_test(tests, a_model_travels_as_a_file);
    tcase_add_test(tests, concurrent_appends_on_two_replicas_are_all_kept);
}
