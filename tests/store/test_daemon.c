/* Stored models through the real daemon: restarts, export and import, damage and a full disk. */
#include "support/daemon.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const char TABLE[] =
    "day,depth,u,v\n2024-01-01,3,1.0,10\n2024-01-03,1,1.4,13\n2024-01-04,4,0.7,9\n"
    "2024-01-08,1,,12\n2024-01-09,5,0.2,4\n2024-01-12,9,-0.8,-3\n2024-01-15,2,1.1,12\n";

static struct reply post_table(const char *path, const char *table) {
    return daemon_call(daemon_shared(),
                       (struct call){.path = path, .headers = LIST("Content-Type: text/csv"), .body = table});
}

static void fit(const char *name) {
    char path[96];
    snprintf(path, sizeof path, "/fit?model=%s&y=u,v", name);
    expect_status(post_table(path, TABLE), 200);
}

/* The columns come in another order, so their names must have been kept. */
static struct reply predict(const char *name) {
    char path[96];
    snprintf(path, sizeof path, "/predict?model=%s&include_noise=true", name);
    struct reply reply = post_table(path, "depth,day\n2.5,2024-01-06\n7,2024-02-01\n");
    json_object_del(reply.json, "model");
    return reply;
}

static void expect_same(struct reply a, struct reply b) {
    ck_assert_msg(a.status == 200 && json_equal(a.json, b.json), "%s differs from %s", a.body, b.body);
    reply_clear(&a);
    reply_clear(&b);
}

static struct reply import(const char *path, const void *bytes, size_t size) {
    return daemon_call(daemon_shared(),
                       (struct call){.method = "PUT", .path = path, .body = bytes, .size = size});
}

START_TEST(a_restart_changes_no_bit) {
    fit("kept");
    struct reply description = daemon_get(daemon_shared(), "/models/kept"), prediction = predict("kept");
    ck_assert_int_eq(daemon_stop(daemon_shared()), 0);
    daemon_launch(daemon_shared(), NULL);
    expect_same(description, daemon_get(daemon_shared(), "/models/kept"));
    expect_same(prediction, predict("kept"));
}

START_TEST(an_export_can_be_imported_under_another_name) {
    fit("original");
    struct reply file = daemon_get(daemon_shared(), "/models/original/file");
    expect_status(import("/models/copy/file", file.body, file.size), 200);
    expect_same(predict("original"), predict("copy"));

    expect_error(import("/models/copy/file", file.body, file.size - 1), 400, "invalid_model_file");
    file.body[100] ^= 1;
    expect_error(import("/models/copy/file", file.body, file.size), 400, "checksum");
    expect_error(import("/models/copy/file", TABLE, 0), 400, "--data-binary");
    expect_same(predict("original"), predict("copy"));
    reply_clear(&file);
}

/* The file is never written again. The values are scikit-learn's, for its five rows and its parameters. */
START_TEST(a_version_1_file_still_predicts) {
    size_t size = 0;
    char *file = read_file("tests/store/version-1/first.gprd", &size);
    struct reply description = import("/models/first/file", file, size), prediction = predict("first");
    ck_assert_str_eq(reply_text(&description, "target"), "level");
    ck_assert_double_eq(reply_number(&description, "rows_skipped"), 1);
    assert_close(reply_number(&description, "log_marginal_likelihood"), -5.7727641344985, 1e-11);
    assert_close(reply_number(&prediction, "mean.0"), 0.9435507882684, 1e-11);
    assert_close(reply_number(&prediction, "variance.0"), 0.33822504685849 + 0.04, 1e-11);
    reply_clear(&description);
    reply_clear(&prediction);
    free(file);
}

/* Large enough for its rows to be written while the device works. */
START_TEST(a_stored_file_equals_its_export) {
    enum { ROWS = 1100, INPUTS = 60 };
    static double x[ROWS * INPUTS];
    for (int i = 0; i < ROWS * INPUTS; i++)
        x[i] = i % 1009 * (i % 7);
    json_t *body = json_pack("{ss so so sf s{ss sf sf}}", "model", "wide", "x", json_numbers(x, ROWS, INPUTS),
                             "y", json_numbers(x, ROWS, 0), "noise_variance", 1.0, "kernel", "type",
                             "matern32", "variance", 1e4, "length_scale", 1e3);
    expect_status(daemon_post_json(daemon_shared(), "/fit", body), 200);
    char path[128];
    size_t size = 0;
    snprintf(path, sizeof path, "%s/wide.gprd", daemon_shared()->state_dir);
    char *stored = read_file(path, &size);
    struct reply exported = daemon_get(daemon_shared(), "/models/wide/file");
    ck_assert(size == exported.size && memcmp(stored, exported.body, size) == 0);
    reply_clear(&exported);
    free(stored);
}

START_TEST(a_damaged_file_harms_no_other_model) {
    fit("damaged");
    fit("sound");
    char path[128];
    snprintf(path, sizeof path, "%s/damaged.gprd", daemon_shared()->state_dir);
    ck_assert_int_eq(truncate(path, 100), 0);
    expect_error(predict("damaged"), 422, "damaged_model");
    struct reply list = daemon_get(daemon_shared(), "/models");
    ck_assert_ptr_nonnull(strstr(list.body, "damaged_model"));
    reply_clear(&list);
    expect_status(predict("sound"), 200);
    ck_assert_int_eq(access(path, F_OK), 0);
}

/* A limit on the size of files stands in for a full disk. */
START_TEST(a_full_disk_is_507_and_keeps_the_old_model) {
    fit("old");
    expect_status(post_table("/models/old/append", TABLE), 200); /* Compiles, while files can be written. */
    struct reply before = predict("old");
    struct rlimit usual;
    pid_t pid = daemon_shared()->pid;
    ck_assert_int_eq(prlimit(pid, RLIMIT_FSIZE, NULL, &usual), 0);
    ck_assert_int_eq(prlimit(pid, RLIMIT_FSIZE, &(struct rlimit){200, usual.rlim_max}, NULL), 0);
    expect_error(post_table("/fit?model=old&y=u,v", TABLE), 507, "no_room");
    expect_error(post_table("/models/old/append", TABLE), 507, "no_room");
    expect_status(post_table("/fit?model=brief&y=u,v&persist=false", TABLE), 200);
    expect_same(before, predict("old"));
    ck_assert_int_eq(prlimit(pid, RLIMIT_FSIZE, &usual, NULL), 0);
    fit("old");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_restart_changes_no_bit);
    tcase_add_test(tests, an_export_can_be_imported_under_another_name);
    tcase_add_test(tests, a_version_1_file_still_predicts);
    tcase_add_test(tests, a_stored_file_equals_its_export);
    tcase_add_test(tests, a_damaged_file_harms_no_other_model);
    tcase_add_test(tests, a_full_disk_is_507_and_keeps_the_old_model);
}
