/* Changes to one name take effect in the order accepted. Each loop runs on one daemon, and then across two.
 */
#include "store/order.h"
#include "support/raw.h"
#include "support/sample_model.h"
#include "support/scratch_store.h"
#include "support/suite.h"
#include "support/workload.h"

#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char ROW[] = "{\"x\":[2],\"y\":[0]}", REFIT[] = "{\"x\":[3],\"y\":[0],\"refit\":true}";

static struct daemon *replica;

static void start_replica(void) {
    replica = daemon_start(LIST("--state-dir", daemon_shared()->state_dir));
}

static void stop_replica(void) {
    daemon_free(replica);
}

static struct daemon *other_daemon(int loop) {
    return loop % 2 ? replica : daemon_shared();
}

/* 0 when there is no model. */
static size_t rows_of(const char *path) {
    struct reply reply = daemon_get(daemon_shared(), path);
    size_t n = reply.status == 404 ? 0 : (size_t)reply_number(&reply, "n");
    reply_clear(&reply);
    return n;
}

static size_t count_queues(void) {
    char pattern[128];
    snprintf(pattern, sizeof pattern, "%s/.gprd-queues/*", daemon_shared()->state_dir);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void expect_superseded(struct job_path job) {
    struct reply reply = job_await(daemon_shared(), job, "failed");
    ck_assert_str_eq(reply_text(&reply, "error.code"), "superseded");
    reply_clear(&reply);
}

START_TEST(a_job_yields_to_a_later_fit_import_or_deletion) {
    const struct daemon *other = other_daemon(_i);
    wave_fit(other, "imported", 20);
    wave_fit(other, "deleted", 20);
    struct reply file = daemon_get(other, "/models/imported/file");
    const char *const *names = LIST("fitted", "imported", "deleted", "unmade");
    struct job_path jobs[4];
    for (size_t i = 0; i < 4; i++)
        jobs[i] = job_submit_endless(daemon_shared(), names[i]);

    wave_fit(other, "fitted", 30);
    expect_status(daemon_call(other, (struct call){"PUT", "/models/imported/file", .body = file.body,
                                                   .size = file.size}),
                  200);
    expect_status(daemon_delete(other, "/models/deleted"), 200);
    expect_status(daemon_delete(other, "/models/unmade"), 200);
    expect_error(daemon_delete(other, "/models/unmade"), 404, "unknown_model");
    for (size_t i = 0; i < 4; i++)
        expect_superseded(jobs[i]);
    ck_assert(rows_of("/models/fitted") == 30 && rows_of("/models/imported") == 20);
    ck_assert(rows_of("/models/deleted") == 0 && rows_of("/models/unmade") == 0);
    ck_assert_uint_eq(count_queues(), 0);
    reply_clear(&file);
}

/* A ticket of this process stands for a change that takes as long as the test likes. */
static struct registry *hold_name(struct ticket *ticket, const char *name) {
    struct error err;
    struct registry *registry =
        registry_open(&(struct registry_options){daemon_shared()->state_dir, SIZE_MAX, SIZE_MAX}, &err);
    ck_assert(registry && ticket_take(ticket, registry_directory(registry), name, &err));
    return registry;
}

static int post_append(const struct daemon *daemon, const char *path) {
    int socket = raw_post(daemon, path, ROW);
    metric_await(daemon, "gprd_queued_fits", 1);
    ck_assert(!raw_is_readable(socket, 0.15));
    return socket;
}

START_TEST(an_append_waits_for_an_earlier_fit) {
    struct error err;
    struct ticket ticket;
    wave_fit(daemon_shared(), "grown", 20);
    struct registry *registry = hold_name(&ticket, "grown");
    int append = post_append(daemon_shared(), "/models/grown/append");
    struct model *model = sample_model("grown", 50, 1);
    ck_assert_int_eq(registry_commit(registry, (struct commit){.model = model, .ticket = &ticket}, &err),
                     COMMIT_DONE);
    ticket_release(&ticket);
    expect_status(raw_finish(append), 200);
    ck_assert_uint_eq(rows_of("/models/grown"), 51);
    model_release(model);
    registry_close(registry);
}

START_TEST(an_append_after_a_job_adds_to_its_model) {
    wave_fit(daemon_shared(), "later", 20);
    struct job_path job = job_submit(
        daemon_shared(),
        wave_body(300, "'model':'later','optimize':{'restarts':1000,'max_seconds':0.2}," WAVE_LEARNED));
    expect_status(daemon_post(other_daemon(_i), "/models/later/append", ROW), 200);
    struct reply done = job_await(daemon_shared(), job, "done");
    ck_assert_double_eq(rows_of("/models/later"), reply_number(&done, "result.n") + 1);
    reply_clear(&done);
}

START_TEST(an_append_yields_to_a_later_fit) {
    struct error err;
    struct ticket ticket;
    wave_fit(daemon_shared(), "overtaken", 20);
    struct registry *registry = hold_name(&ticket, "overtaken");
    int append = post_append(daemon_shared(), "/models/overtaken/append");
    wave_fit(other_daemon(_i), "overtaken", 30);
    expect_error(raw_finish(append), 409, "superseded");
    expect_status(daemon_post(daemon_shared(), "/models/overtaken/append", ROW), 200);

    struct model *model = sample_model("overtaken", 50, 1);
    ck_assert_int_eq(registry_commit(registry, (struct commit){.model = model, .ticket = &ticket}, &err),
                     COMMIT_SUPERSEDED);
    ticket_release(&ticket);
    ck_assert(rows_of("/models/overtaken") == 31 && count_queues() == 0);
    model_release(model);
    registry_close(registry);
}

/* The fit has its ticket once it uses the device. */
START_TEST(a_slow_fit_is_told_that_it_was_not_kept) {
    char *body = endless_body("slow", 1);
    double idle = metric_value(daemon_shared(), "gprd_device_busy_seconds_total");
    int slow = raw_post(daemon_shared(), "/fit", body);
    AWAIT(metric_value(daemon_shared(), "gprd_device_busy_seconds_total") > idle);
    struct reply deletion = daemon_delete(replica, "/models/slow"), reply = raw_finish(slow);
    ck_assert(deletion.status == 200 && reply.status == 200);
    ck_assert_ptr_nonnull(strstr(reply.body, "\"superseded\""));
    ck_assert_uint_eq(rows_of("/models/slow"), 0);
    reply_clear(&deletion);
    reply_clear(&reply);
    free(body);
}

struct stream {
    atomic_bool over;
    atomic_size_t appended, failed;
};

static void *keep_appending(void *context) {
    for (struct stream *stream = context; !stream->over;) {
        struct reply reply = daemon_post(replica, "/models/busy/append", ROW);
        (*(reply.status == 200 ? &stream->appended : &stream->failed))++;
        reply_clear(&reply);
    }
    return NULL;
}

/* Without turns, each refit would find that the model had changed under it, and start again for ever. */
START_TEST(appends_and_refits_on_two_daemons_both_make_progress) {
    enum { ROWS = 100, REFITS = 4 };
    expect_status(wave_post(daemon_shared(), "/fit", wave_body(ROWS, "'model':'busy'," WAVE_LEARNED)), 200);
    struct stream stream = {0};
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, keep_appending, &stream), 0);
    for (size_t i = 0; i < REFITS; i++) {
        size_t before = stream.appended;
        expect_status(daemon_call(daemon_shared(),
                                  (struct call){.path = "/models/busy/append", .body = REFIT, .timeout = 60}),
                      200);
        AWAIT(stream.appended > before);
    }
    stream.over = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(stream.failed, 0);
    ck_assert_uint_eq(rows_of("/models/busy"), ROWS + REFITS + stream.appended);
}

void add_tests(TCase *tests) {
    tcase_add_unchecked_fixture(tests, start_replica, stop_replica);
    tcase_add_loop_test(tests, a_job_yields_to_a_later_fit_import_or_deletion, 0, 2);
    tcase_add_test(tests, an_append_waits_for_an_earlier_fit);
    tcase_add_loop_test(tests, an_append_after_a_job_adds_to_its_model, 0, 2);
    tcase_add_loop_test(tests, an_append_yields_to_a_later_fit, 0, 2);
    tcase_add_test(tests, a_slow_fit_is_told_that_it_was_not_kept);
    tcase_add_test(tests, appends_and_refits_on_two_daemons_both_make_progress);
}
