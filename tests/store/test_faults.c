/* The order of a commit's steps, and the failure of each. A SIGKILL cannot show a missing fsync, since the
 * kernel's cache survives it, so this program stands in for the C library's calls that sync and rename. */
#include "store/job_files.h"
#include "store/write_ahead.h"
#include "support/sample_model.h"
#include "support/scratch_store.h"
#include "support/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char steps[64]; /* w: start of a write, f: fsync of a file, r: rename, d: fsync of a directory */
static char failing_step;

static bool take_step(char step) {
    size_t count = strlen(steps);
    if (count + 1 < sizeof steps)
        steps[count] = step;
    errno = ENOSPC;
    return step != failing_step;
}

int fsync(int fd) {
    struct stat status;
    bool directory = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    return take_step(directory ? 'd' : 'f') ? (int)syscall(SYS_fsync, fd) : -1;
}

int sync_file_range(int fd, off64_t offset, off64_t count, unsigned flags) {
    (void)fd, (void)offset, (void)count, (void)flags;
    return take_step('w') ? 0 : -1;
}

int renameat(int oldfd, const char *old, int newfd, const char *new) {
    return take_step('r') ? (int)syscall(SYS_renameat2, oldfd, old, newfd, new, 0) : -1;
}

static void expect_steps(const char *expected) {
    ck_assert_str_eq(steps, expected);
    memset(steps, 0, sizeof steps);
}

static void forget_steps(void) {
    memset(steps, 0, sizeof steps);
    failing_step = 0;
}

START_TEST(every_change_is_durable_before_it_returns) {
    struct error err;
    expect_steps("ddddd"); /* One for each directory that the fixture had to make. */
    store_put(store, "m", 1, true);
    expect_steps("frd");
    store_put(store, "m", 2, false);
    expect_steps("d");
    store_put(store, "m", 3, false);
    expect_steps("");
    store_put(store, "m", 4, true);
    expect_steps("frd");
    registry_delete(store, "m", &err);
    expect_steps("d");
}

static void expect_old_model(void) {
    ck_assert_uint_eq(store_count_files(".gprd-draft"), 0);
    ck_assert_double_eq(store_mark(store, "m"), 1);
    struct registry *restarted = store_open(0, 0);
    ck_assert_double_eq(store_mark(restarted, "m"), 1);
    registry_close(restarted);
    ck_assert_int_eq(store_put(store, "m", 3, true), ERROR_NONE);
}

START_TEST(a_failed_step_leaves_the_old_model) {
    store_put(store, "m", 1, true);
    failing_step = "fr"[_i];
    ck_assert_int_eq(store_put(store, "m", 2, true), ERROR_NO_ROOM);
    failing_step = 0;
    expect_old_model();
}

static enum commit_result append_row(void) {
    struct error err;
    struct model *parent = registry_find(store, "m", &err),
                 *model = sample_model("m", parent->rows.data.n + 1, 1);
    enum commit_result result =
        registry_commit(store, (struct commit){.model = model, .parent = parent}, &err);
    model_release(parent);
    model_release(model);
    return result;
}

/* A client that is told of a failure sends its rows again, so they must not be there. */
START_TEST(a_record_is_synced_or_else_taken_back) {
    struct error err;
    store_put(store, "m", 1, true);
    forget_steps();
    ck_assert_int_eq(append_row(), COMMIT_DONE);
    expect_steps("f");
    failing_step = 'f';
    ck_assert_int_eq(append_row(), COMMIT_FAILED);
    forget_steps();
    ck_assert_int_eq(append_row(), COMMIT_DONE);
    expect_steps("frd");
    struct registry *restarted = store_open(0, 0);
    struct model *model = registry_find(restarted, "m", &err);
    ck_assert_uint_eq(model->rows.data.n, 102);
    model_release(model);
    registry_close(restarted);
}

START_TEST(a_job_and_its_supersession_are_durable) {
    struct error err;
    struct ticket ticket;
    forget_steps();
    ck_assert(ticket_take(&ticket, registry_directory(store), "m", &err));
    expect_steps("");
    ck_assert(job_request_store(&ticket, "job", &(struct request_body){.bytes = "{}", .size = 2}, &err));
    expect_steps("frdd");
    ticket_release(&ticket);
    store_put(store, "m", 1, true);
    expect_steps("frdd");
}

START_TEST(an_unsynced_rename_is_not_acknowledged) {
    failing_step = 'd';
    ck_assert_int_eq(store_put(store, "m", 1, true), ERROR_NO_ROOM);
}

/* When the early write fails, the commit starts afresh. */
START_TEST(rows_written_ahead_make_a_whole_file) {
    struct error err;
    struct model *model = sample_model("m", 40000, 5);
    forget_steps();
    failing_step = _i ? 'w' : 0;
    struct write_ahead *ahead = write_ahead_start(registry_directory(store), &model->rows);
    write_ahead_wait(ahead);
    expect_steps("w");
    ck_assert_uint_eq(store_count_files(".gprd-draft"), !_i);
    failing_step = 0;
    struct registry *replica = store_open(0, 0);
    ck_assert_int_eq(registry_commit(store, (struct commit){.model = model, .rows = ahead}, &err),
                     COMMIT_DONE);
    expect_steps("frd");
    write_ahead_free(ahead);
    ck_assert_double_eq(store_mark(replica, "m"), 5);
    registry_close(replica);

    write_ahead_free(write_ahead_start(registry_directory(store), &model->rows));
    ck_assert_uint_eq(store_count_files(".gprd-draft"), 0);
    model_release(model);
}

/* Check's own assertions write to a file, so none runs under the limit. */
static enum error_kind put_under_limit(int resource, rlim_t most) {
    struct rlimit old;
    getrlimit(resource, &old);
    setrlimit(resource, &(struct rlimit){most, old.rlim_max});
    enum error_kind kind = store_put(store, "m", 2, true);
    setrlimit(resource, &old);
    return kind;
}

START_TEST(a_write_cut_short_leaves_the_old_model) {
    signal(SIGXFSZ, SIG_IGN);
    store_put(store, "m", 1, true);
    ck_assert_int_eq(put_under_limit(RLIMIT_FSIZE, (rlim_t)_i * 450), ERROR_NO_ROOM);
    expect_old_model();
}

START_TEST(a_lack_of_descriptors_passes) {
    store_put(store, "m", 1, true);
    ck_assert_int_eq(put_under_limit(RLIMIT_NOFILE, 0), ERROR_BUSY);
    expect_old_model();
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, forget_steps, NULL);
    tcase_add_checked_fixture(tests, store_set_up, store_tear_down);
    tcase_add_test(tests, every_change_is_durable_before_it_returns);
    tcase_add_loop_test(tests, a_failed_step_leaves_the_old_model, 0, 2);
    tcase_add_test(tests, a_record_is_synced_or_else_taken_back);
    tcase_add_test(tests, a_job_and_its_supersession_are_durable);
    tcase_add_test(tests, an_unsynced_rename_is_not_acknowledged);
    tcase_add_loop_test(tests, rows_written_ahead_make_a_whole_file, 0, 2);
    tcase_add_loop_test(tests, a_write_cut_short_leaves_the_old_model, 0, 5);
    tcase_add_test(tests, a_lack_of_descriptors_passes);
}
