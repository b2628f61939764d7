/* Jobs outlast their daemon. */
#include "store/job_files.h"
#include "support/scratch_store.h"
#include "support/suite.h"
#include "support/workload.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IMPATIENT LIST("--drain-timeout", "0.01")

enum { MAX_STARTS = 5 };

/* How many files match, all of which must be private. */
static size_t count_private(const struct daemon *daemon, const char *files) {
    char pattern[160];
    snprintf(pattern, sizeof pattern, "%s/%s", daemon->state_dir, files);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    struct stat status;
    for (size_t i = 0; i < count; i++)
        ck_assert(stat(found.gl_pathv[i], &status) == 0 && (status.st_mode & 077) == 0);
    globfree(&found);
    return count;
}

static void expect_failure(const struct daemon *daemon, struct job_path job, const char *code) {
    struct reply reply = job_await(daemon, job, "failed");
    ck_assert_str_eq(reply_text(&reply, "error.code"), code);
    reply_clear(&reply);
}

/* A table with options in the query string and a generated name, which learns for a time. */
static struct job_path submit_table(const struct daemon *daemon, char name[MODEL_NAME_SIZE]) {
    char table[8192] = "level,depth\n";
    for (int i = 0; i < 300; i++)
        snprintf(table + strlen(table), sizeof table - strlen(table), "%.3f,%d\n", sin(i / 50.0) + sin(i) / 9,
                 i);
    struct reply reply = daemon_call(
        daemon,
        (struct call){
            .path = "/fit?y=level&kernel=matern32&optimize=%7B%22restarts%22:1000,%22max_seconds%22:0.4%7D",
            .headers = LIST("Content-Type: text/csv", "Prefer: respond-async"),
            .body = table});
    ck_assert_msg(reply.status == 202, "%s", reply.body);
    struct job_path job;
    snprintf(job.text, sizeof job.text, "/jobs/%s", reply_text(&reply, "job"));
    snprintf(name, MODEL_NAME_SIZE, "%s", reply_text(&reply, "model"));
    reply_clear(&reply);
    return job;
}

START_TEST(a_job_runs_again_after_a_stop_or_a_kill_and_stays_answerable) {
    struct daemon *daemon = daemon_start(IMPATIENT);
    char name[MODEL_NAME_SIZE];
    struct job_path job = submit_table(daemon, name);
    (_i ? daemon_kill : daemon_stop)(daemon);
    ck_assert(count_private(daemon, ".gprd-queues/*") == 1 && count_private(daemon, ".gprd-queues/*/*") == 1);

    daemon_launch(daemon, NULL);
    struct reply done = job_await(daemon, job, "done");
    ck_assert_str_eq(reply_text(&done, "result.model"), name);
    ck_assert_str_eq(reply_text(&done, "result.target"), "level");
    ck_assert(count_private(daemon, ".gprd-queues/*") == 0 && count_private(daemon, ".gprd-jobs/*") == 1);

    daemon_kill(daemon);
    daemon_launch(daemon, NULL);
    struct reply again = daemon_get(daemon, job.text), list = daemon_get(daemon, "/jobs");
    ck_assert_msg(json_equal(done.json, again.json), "%s became %s", done.body, again.body);
    ck_assert_str_eq(reply_text(&list, "jobs.0.model"), name);
    reply_clear(&done);
    reply_clear(&again);
    reply_clear(&list);
    daemon_free(daemon);
}

START_TEST(a_replica_answers_for_a_job_cancels_it_and_takes_it_over) {
    struct daemon *first = daemon_start(NULL), *second = daemon_start(LIST("--state-dir", first->state_dir));
    struct job_path cancelled = job_submit_endless(first, "cancelled");
    expect_status(job_await(second, cancelled, "running"), 200);
    expect_status(daemon_delete(second, cancelled.text), 200);
    expect_status(job_await(first, cancelled, "cancelled"), 200);

    struct job_path deleted = job_submit_endless(first, "deleted");
    struct job_path kept = job_submit(
        first, wave_body(300, "'model':'kept','optimize':{'restarts':1000,'max_seconds':0.3}," WAVE_LEARNED));
    daemon_kill(first);
    expect_status(daemon_delete(second, "/models/deleted"), 200);
    struct reply grown = daemon_post(second, "/models/kept/append", "{'x':[2],'y':[0]}");
    struct reply done = job_await(second, kept, "done");
    ck_assert_double_eq(reply_number(&grown, "n"), reply_number(&done, "result.n") + 1);
    expect_failure(second, deleted, "superseded");
    expect_error(daemon_get(second, "/models/deleted"), 404, "unknown_model");
    reply_clear(&grown);
    reply_clear(&done);
    daemon_free(second);
    daemon_free(first);
}

/* Both jobs see the first two deaths, and only one of them the rest. Orderly stops count for nothing. */
START_TEST(a_job_that_keeps_losing_its_daemon_is_failed_alone) {
    struct daemon *daemon = daemon_start(IMPATIENT);
    struct job_path jobs[] = {job_submit_endless(daemon, "a"), job_submit_endless(daemon, "b")};
    for (int deaths = 0; deaths < MAX_STARTS; deaths++) {
        if (deaths == 1) {
            ck_assert_int_eq(daemon_stop(daemon), 0);
            daemon_launch(daemon, IMPATIENT);
        }
        ck_assert_double_eq(metric_value(daemon, "gprd_jobs"), deaths < 2 ? 2 : 1);
        ck_assert_uint_eq(count_private(daemon, ".gprd-jobs/*"), 0);
        daemon_kill(daemon);
        daemon_launch(daemon, IMPATIENT);
    }
    AWAIT(count_private(daemon, ".gprd-jobs/*") == 1);
    struct reply first = daemon_get(daemon, jobs[0].text);
    size_t failed = reply_at(&first, "error") ? 0 : 1;
    expect_failure(daemon, jobs[failed], "job_interrupted");
    expect_status(job_await(daemon, jobs[1 - failed], "running"), 200);
    reply_clear(&first);
    daemon_free(daemon);
}

START_TEST(stored_requests_are_bounded_and_checked) {
    enum { PADDED = 3 << 20 };
    struct daemon *daemon = daemon_start(LIST("--request-memory", "8M", "--drain-timeout", "0.01"));
    char *body = endless_body("padded", 0), *padded = memset(calloc(PADDED + 1, 1), ' ', PADDED);
    char *x = strchr(strstr(body, "\"x\""), '[') + 1;
    memcpy(padded, body, x - body);
    memcpy(padded + PADDED - strlen(x), x, strlen(x) + 1);
    struct job_path first = job_submit(daemon, strdup(padded)), second = job_submit(daemon, strdup(padded));
    struct call third = {.path = "/fit", .body = padded, .headers = LIST("Prefer: respond-async")};
    expect_error(daemon_call(daemon, third), 503, "stored requests");
    expect_status(daemon_delete(daemon, first.text), 200);
    third.path = "/fit?persist=false";
    expect_status(daemon_call(daemon, third), 202);
    daemon_kill(daemon);
    ck_assert_uint_eq(count_private(daemon, ".gprd-queues/*/*"), 1);

    char path[256];
    snprintf(path, sizeof path, "%s/.gprd-queues/padded/2.%s", daemon->state_dir,
             strrchr(second.text, '/') + 1);
    ck_assert_int_eq(truncate(path, PADDED), 0);
    daemon_launch(daemon, NULL);
    expect_failure(daemon, second, "damaged_job");
    free(padded);
    free(body);
    daemon_free(daemon);
}

START_TEST(the_oldest_outcomes_are_removed) {
    store_set_up();
    const struct directory *directory = registry_directory(store);
    json_t *summary = json_pack("{ss}", "state", "done");
    ck_assert(job_outcome_store(directory, "oldest", summary, NULL) &&
              job_outcome_store(directory, "newer", summary, NULL));
    for (int i = 1; i < KEPT_JOBS; i++) {
        char id[32];
        snprintf(id, sizeof id, "job-%d", i);
        ck_assert_int_eq(linkat(directory->jobs, "newer", directory->jobs, id, 0), 0);
    }
    job_outcomes_prune(directory);
    ck_assert(!job_outcome_exists(directory, "oldest") && store_count_files(".gprd-jobs/") == KEPT_JOBS);
    json_decref(summary);
    store_tear_down();
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_job_runs_again_after_a_stop_or_a_kill_and_stays_answerable, 0, 2);
    tcase_add_test(tests, a_replica_answers_for_a_job_cancels_it_and_takes_it_over);
    tcase_add_test(tests, a_job_that_keeps_losing_its_daemon_is_failed_alone);
    tcase_add_test(tests, stored_requests_are_bounded_and_checked);
    tcase_add_test(tests, the_oldest_outcomes_are_removed);
}
