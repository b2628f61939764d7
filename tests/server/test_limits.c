/* Each limit refuses by name, and slow or silent clients are cut off. */
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

START_TEST(sizes_past_a_limit_are_refused_by_name) {
    struct daemon *daemon =
        daemon_start(LIST("--max-body", "64K", "--max-rows", "100", "--max-inputs", "2", "--max-joint-points",
                          "3", "--max-answer-numbers", "150", "--max-models", "1"));
    wave_fit(daemon, "a", 100);
    expect_error(wave_post(daemon, "/fit", wave_body(101, "'model':'a'")), 413, "--max-rows");
    expect_error(daemon_post(daemon, "/models/a/append", "{'x':[2],'y':[1]}"), 413, "--max-rows");
    expect_error(daemon_post(daemon, "/fit", "{'model':'a','x':[[1,2,3]],'y':[1]}"), 413, "--max-inputs");
    expect_error(daemon_post(daemon, "/predict", "{'model':'a','x':[1,2,3,4],'covariance':true}"), 413,
                 "--max-joint-points");
    expect_error(wave_post(daemon, "/predict", wave_query("a", 76)), 413, "--max-answer-numbers");
    expect_error(wave_post(daemon, "/fit", wave_body(10, "'model':'b'," WAVE_LEARNED)), 413, "--max-models");

    expect_status(wave_post(daemon, "/predict", wave_padded_query("a", 64 << 10)), 200);
    char *large = wave_padded_query("a", 20 << 20);
    for (const char *const *header = LIST("Expect: 100-continue", "Expect:", "Transfer-Encoding: chunked");
         *header; header++)
        expect_error(
            daemon_call(daemon, (struct call){.path = "/predict", .body = large, .headers = LIST(*header)}),
            413, "--max-body");
    int unheeding = raw_post_head(daemon, "/predict", strlen(large));
    ck_assert_msg(raw_send(unheeding, large), "a client that reads only after sending lost its answer");
    expect_error(raw_finish(unheeding), 413, "--max-body");
    expect_error(raw_finish(raw_post_head(daemon, "/fit", 1000000000000)), 413, "--max-body");
    expect_status(daemon_call(daemon, (struct call){.method = "GET", .path = "/health", .body = large}), 200);
    free(large);
    wave_check(daemon, "a");
    daemon_free(daemon);
}
END_TEST

/* The interim answer shows that the daemon has taken the request up. */
static int begin_body(const struct daemon *daemon, size_t length) {
    char text[256];
    snprintf(text, sizeof text,
             "POST /fit HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
             "Expect: 100-continue\r\nContent-Length: %zu\r\n\r\n",
             length);
    int socket = raw_open(daemon);
    raw_send(socket, text);
    ck_assert_int_gt(read(socket, text, sizeof text), 0);
    ck_assert_mem_eq(text, "HTTP/1.1 100", 12);
    return socket;
}

START_TEST(requests_share_one_memory_budget) {
    struct daemon *daemon = daemon_start(LIST("--request-memory", "1M"));
    wave_fit(daemon, "a", 30);
    expect_error(wave_post(daemon, "/predict", wave_padded_query("a", 1 << 20)), 413, "--request-memory");
    expect_error(wave_post(daemon, "/predict", wave_query("a", 20000)), 413, "--request-memory");

    int promise = begin_body(daemon, 900 << 10);
    expect_status(wave_post(daemon, "/predict", wave_padded_query("a", 500 << 10)), 200);
    char *part = wave_padded_query("a", 800 << 10);
    raw_send(promise, part);
    metric_await(daemon, "gprd_request_memory_bytes", 800 << 10);
    struct reply refusal = wave_post(daemon, "/predict", wave_padded_query("a", 500 << 10));
    ck_assert(reply_has_header(&refusal, "Retry-After: "));
    expect_error(refusal, 503, "--request-memory");
    wave_check(daemon, "a");

    close(promise);
    metric_await(daemon, "gprd_request_memory_bytes", 0);
    expect_status(wave_post(daemon, "/predict", part), 200);
    daemon_free(daemon);
}
END_TEST

START_TEST(idle_connections_give_way_and_busy_ones_do_not) {
    struct daemon *daemon = daemon_start(LIST("--max-connections", "2"));
    int silent = raw_open(daemon), first = begin_body(daemon, 2);
    usleep(1100000); /* until the silent one counts as idle */
    int second = begin_body(daemon, 2);
    expect_status(raw_finish(silent), 0);
    expect_error(daemon_get(daemon, "/models"), 503, "--max-connections");
    raw_send(first, "{}");
    raw_send(second, "{}");
    expect_status(raw_finish(first), 400);
    expect_status(raw_finish(second), 400);
    usleep(1100000); /* The daemon may not have seen them close yet, but they are idle. */
    expect_status(daemon_get(daemon, "/models"), 200);
    daemon_free(daemon);
}
END_TEST

static struct reply trickle(int socket) {
    AWAIT(raw_is_readable(socket, 0.1) || !raw_send(socket, " "));
    return raw_finish(socket);
}

START_TEST(slow_clients_are_cut_off_but_slow_work_is_not) {
    struct daemon *daemon = daemon_start(LIST("--idle-timeout", "1", "--min-rate", "1G"));
    int silent = raw_open(daemon), stalled = raw_post_head(daemon, "/fit", 100);
    char *body = endless_body("patient", 2.5);
    int patient = raw_post(daemon, "/fit", body);
    free(body);

    int slow_head = raw_open(daemon);
    raw_send(slow_head, "GET /health HTTP/1.1\r\nHost: localhost\r\nX-Slow: ");
    expect_status(trickle(slow_head), 0);
    expect_error(trickle(raw_post_head(daemon, "/fit", 100000)), 408, "--min-rate");
    expect_status(raw_finish(silent), 0);
    expect_error(raw_finish(stalled), 408, "--idle-timeout");
    expect_status(raw_finish(patient), 200);

    wave_fit(daemon, "a", 5);
    int deaf = raw_post(daemon, "/predict", "{\"model\":\"a\",\"x\":[0.1,0.3,0.5,0.7],\"samples\":400000}");
    ck_assert(raw_is_readable(deaf, 300));
    metric_await(daemon, "gprd_request_memory_bytes", 0);
    struct reply cut = raw_finish(deaf);
    ck_assert_ptr_null(cut.json);
    expect_status(cut, 200);
    daemon_free(daemon);
}
END_TEST

START_TEST(a_quick_start_does_not_pay_for_a_trickle) {
    struct daemon *daemon = daemon_start(LIST("--idle-timeout", "1", "--min-rate", "1K"));
    char *start = wave_padded_query("a", 4 << 20);
    int socket = raw_post_head(daemon, "/predict", 8 << 20);
    raw_send(socket, start);
    expect_error(trickle(socket), 408, "--min-rate");
    free(start);
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, sizes_past_a_limit_are_refused_by_name);
    tcase_add_test(tests, requests_share_one_memory_budget);
    tcase_add_test(tests, idle_connections_give_way_and_busy_ones_do_not);
    tcase_add_test(tests, slow_clients_are_cut_off_but_slow_work_is_not);
    tcase_add_test(tests, a_quick_start_does_not_pay_for_a_trickle);
}
