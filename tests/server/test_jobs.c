/* Jobs, cancellation, and the sharing of the device. */
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

START_TEST(a_job_ends_with_its_result_or_its_error) {
    struct daemon *daemon = daemon_shared();
    struct job_path good = job_submit(daemon, wave_body(40, "'model':'learned'," WAVE_LEARNED));
    struct job_path bad = job_submit(daemon, strdup("{\"x\":[1,1],\"y\":[1,2],\"noise_variance\":0}"));
    struct reply reply = job_await(daemon, good, "done");
    ck_assert_str_eq(reply_text(&reply, "result.model"), "learned");
    ck_assert_double_eq(reply_number(&reply, "progress.evaluations"),
                        reply_number(&reply, "result.optimization.evaluations"));
    reply_clear(&reply);
    wave_check(daemon, "learned");

    reply = job_await(daemon, bad, "failed");
    ck_assert_ptr_nonnull(strstr(reply_text(&reply, "error.message"), "row"));
    reply_clear(&reply);

    reply = daemon_delete(daemon, good.text);
    ck_assert_str_eq(reply_text(&reply, "state"), "done");
    reply_clear(&reply);
    reply = daemon_get(daemon, "/jobs");
    ck_assert_str_eq(reply_text(&reply, "jobs.0.state"), "done");
    ck_assert_str_eq(reply_text(&reply, "jobs.1.state"), "failed");
    reply_clear(&reply);
    expect_error(daemon_get(daemon, "/jobs/absent"), 404, "absent");
    expect_error(daemon_delete(daemon, "/jobs/absent"), 404, "absent");
    expect_status(
        daemon_call(daemon,
                    (struct call){.path = "/fit", .body = "{", .headers = LIST("Prefer: respond-async")}),
        400);
}
END_TEST

static bool shows_progress(const struct daemon *daemon, struct job_path job) {
    struct reply reply = job_await(daemon, job, "running");
    bool shows = reply_number(&reply, "progress.evaluations") > 0 &&
                 reply_number(&reply, "progress.elapsed_seconds") > 0 &&
                 *reply_text(&reply, "progress.stage") &&
                 json_is_number(reply_at(&reply, "progress.best_log_marginal_likelihood"));
    reply_clear(&reply);
    return shows;
}

static void cancel(const struct daemon *daemon, struct job_path job) {
    expect_status(daemon_delete(daemon, job.text), 200);
    expect_status(job_await(daemon, job, "cancelled"), 200);
}

START_TEST(other_work_goes_on_during_a_long_fit_until_it_is_cancelled) {
    struct daemon *daemon = daemon_shared();
    wave_fit(daemon, "replaced", 30);
    struct job_path job = job_submit_endless(daemon, "replaced");
    AWAIT(shows_progress(daemon, job));

    wave_check(daemon, "replaced");
    wave_fit(daemon, "meanwhile", 1000);
    expect_status(wave_post(daemon, "/fit", wave_body(40, "'model':'learned'," WAVE_LEARNED)), 200);
    expect_status(wave_post(daemon, "/predict", wave_query("meanwhile", 10000)), 200);
    ck_assert(shows_progress(daemon, job));

    cancel(daemon, job);
    struct reply reply = daemon_get(daemon, "/models/replaced");
    ck_assert_double_eq(reply_number(&reply, "n"), 30);
    reply_clear(&reply);
}
END_TEST

START_TEST(hanging_up_cancels_a_fit) {
    struct daemon *daemon = daemon_shared();
    char *body = endless_body("abandoned", 0);
    int running = raw_post(daemon, "/fit", body);
    metric_await(daemon, "gprd_queued_fits", 1);
    int waiting = raw_post(daemon, "/fit", body);
    metric_await(daemon, "gprd_queued_fits", 2);
    close(waiting);
    metric_await(daemon, "gprd_queued_fits", 1);
    close(running);
    metric_await(daemon, "gprd_requests_total{method=\"POST\",route=\"/fit\",status=\"499\"}", 2);
    expect_status(daemon_get(daemon, "/models/abandoned"), 404);
    free(body);
}
END_TEST

START_TEST(a_full_queue_refuses_fits_but_not_predictions) {
    struct daemon *daemon = daemon_start(LIST("--max-queue", "2"));
    wave_fit(daemon, "small", 30);
    struct job_path first = job_submit_endless(daemon, "a"), second = job_submit_endless(daemon, "b");
    struct reply refusal = wave_post(daemon, "/fit", wave_body(30, WAVE_FIXED));
    ck_assert(reply_has_header(&refusal, "Retry-After: "));
    expect_error(refusal, 503, "--max-queue");
    wave_check(daemon, "small");
    cancel(daemon, second);
    wave_fit(daemon, "small", 30);
    cancel(daemon, first);
    metric_await(daemon, "gprd_request_memory_bytes", 0);
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_job_ends_with_its_result_or_its_error);
    tcase_add_test(tests, other_work_goes_on_during_a_long_fit_until_it_is_cancelled);
    tcase_add_test(tests, hanging_up_cancels_a_fit);
    tcase_add_test(tests, a_full_queue_refuses_fits_but_not_predictions);
}
