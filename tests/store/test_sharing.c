/* Registries that share a directory. */
#include "support/sample_model.h"
#include "support/scratch_store.h"
#include "support/suite.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

static struct error err;
static struct registry *replica;

static void open_replica(void) {
    replica = store_open(0, 0);
}

static void close_replica(void) {
    registry_close(replica);
}

/* Versions of one size within a tick of the kernel's clock, on an inode that was just freed. */
START_TEST(quick_replacements_are_never_missed) {
    for (int version = 1; version <= 40; version++) {
        store_put(store, "m", -version, true);
        store_put(store, "m", version, true);
        ck_assert_double_eq(store_mark(replica, "m"), version);
    }
    ck_assert(registry_delete(store, "m", &err));
    ck_assert_double_eq(store_mark(replica, "m"), -ERROR_NOT_FOUND);
    ck_assert_uint_eq(registry_count(replica).loaded, 0);
}

START_TEST(whole_second_file_times_hide_nothing) {
    for (int version = 1; version <= 5; version++) {
        registry_delete(store, "m", &err);
        store_put(store, "m", version, true);
        const struct timespec times[] = {{.tv_sec = 1000}, {.tv_sec = 1000}};
        ck_assert_int_eq(utimensat(AT_FDCWD, store_path("m.gprd"), times, 0), 0);
        ck_assert_double_eq(store_mark(replica, "m"), version);
    }
}

START_TEST(a_stored_model_displaces_one_in_memory_for_good) {
    store_put(replica, "m", 1, false);
    ck_assert_double_eq(store_mark(store, "m"), -ERROR_NOT_FOUND);
    store_put(store, "m", 2, true);
    ck_assert_double_eq(store_mark(replica, "m"), 2);
    ck_assert(registry_delete(store, "m", &err));
    ck_assert_double_eq(store_mark(replica, "m"), -ERROR_NOT_FOUND);
}

static enum commit_result append_to(struct registry *registry, const struct model *parent) {
    struct error reason;
    struct model *child = sample_model(parent->name, parent->rows.data.n + 1, 0);
    child->persist = parent->persist;
    enum commit_result result =
        registry_commit(registry, (struct commit){.model = child, .parent = parent}, &reason);
    model_release(child);
    return result;
}

START_TEST(an_append_yields_to_a_replacement_or_a_deletion) {
    bool persist = _i;
    struct registry *other = persist ? replica : store;
    store_put(store, "m", 1, persist);
    struct model *parent = registry_find(store, "m", &err);
    store_put(other, "m", 2, persist);
    ck_assert_int_eq(append_to(store, parent), COMMIT_STALE);
    ck_assert_double_eq(store_mark(store, "m"), 2);
    ck_assert(registry_delete(other, "m", &err));
    ck_assert_int_eq(append_to(store, parent), COMMIT_STALE);
    ck_assert_double_eq(store_mark(store, "m"), -ERROR_NOT_FOUND);
    ck_assert_uint_eq(store_count_files(".gprd-draft"), 0);
    model_release(parent);
}

START_TEST(an_unloaded_parent_is_still_current) {
    struct registry *small = store_open(0, 1);
    store_put(small, "m", 1, true);
    struct model *parent = registry_find(small, "m", &err);
    store_put(small, "other", 2, true);
    ck_assert_uint_eq(registry_count(small).loaded, 1);
    ck_assert_int_eq(append_to(small, parent), COMMIT_DONE);
    model_release(parent);
    registry_close(small);
}

enum { WRITERS = 4, APPENDS = 15 };

/* Each list also sweeps for abandoned drafts, and must leave the other writers' alone. */
static void *keep_appending(void *registry) {
    struct error reason;
    for (int done = 0; done < APPENDS;) {
        struct model *parent = registry_find(registry, "m", &reason);
        enum commit_result result = parent ? append_to(registry, parent) : COMMIT_FAILED;
        model_release(parent);
        if (result == COMMIT_FAILED)
            break;
        done += result == COMMIT_DONE;
        json_decref(registry_list(registry, &reason));
    }
    return NULL;
}

START_TEST(concurrent_appends_all_count) {
    bool persist = _i;
    store_put(store, "m", 1, persist);
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(
            pthread_create(&threads[i], NULL, keep_appending, persist && i % 2 ? replica : store), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    struct model *model = registry_find(store, "m", &err);
    ck_assert_uint_eq(model->rows.data.n, 100 + WRITERS * APPENDS);
    model_release(model);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, store_set_up, store_tear_down);
    tcase_add_checked_fixture(tests, open_replica, close_replica);
    tcase_add_test(tests, quick_replacements_are_never_missed);
    tcase_add_test(tests, whole_second_file_times_hide_nothing);
    tcase_add_test(tests, a_stored_model_displaces_one_in_memory_for_good);
    tcase_add_loop_test(tests, an_append_yields_to_a_replacement_or_a_deletion, 0, 2);
    tcase_add_test(tests, an_unloaded_parent_is_still_current);
    tcase_add_loop_test(tests, concurrent_appends_all_count, 0, 2);
}
