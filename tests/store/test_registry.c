/* Models by name: restarts, limits and damage. */
#include "model/single.h"
#include "support/sample_model.h"
#include "support/scratch_store.h"
#include "support/suite.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error err;

static void restart(size_t max_models, size_t memory) {
    registry_close(store);
    store = store_open(max_models, memory);
}

static size_t bytes_of_one_model(void) {
    store_put(store, "probe", 0, false);
    return registry_count(store).loaded_bytes;
}

static void write_into(const char *file, off_t offset, const char *text) {
    int descriptor = open(store_path(file), O_WRONLY | O_CREAT, 0600);
    ck_assert_int_eq(pwrite(descriptor, text, strlen(text), offset), strlen(text));
    close(descriptor);
}

START_TEST(a_restart_loads_only_what_is_used) {
    ck_assert_int_eq(store_put(store, "a", 1, true), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "a.gprd", 2, true), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "brief", 3, false), ERROR_NONE);
    restart(0, 0);
    ck_assert_uint_eq(registry_count(store).loaded, 0);
    ck_assert_double_eq(store_mark(store, "a.gprd"), 2);
    ck_assert_uint_eq(registry_count(store).loaded, 1);
    ck_assert_double_eq(store_mark(store, "a"), 1);
    ck_assert_double_eq(store_mark(store, "brief"), -ERROR_NOT_FOUND);
}

START_TEST(a_model_in_use_outlives_its_deletion) {
    store_put(store, "m", 1, true);
    struct model *first = registry_find(store, "m", &err), *second = registry_find(store, "m", &err);
    ck_assert_ptr_eq(first, second);
    ck_assert(registry_delete(store, "m", &err));
    ck_assert(!registry_delete(store, "m", &err) && err.kind == ERROR_NOT_FOUND);
    ck_assert_double_eq(first->rows.data.y[99], 1);
    ck_assert_uint_eq(registry_count(store).loaded_bytes, 0);
    model_release(first);
    model_release(second);
}

START_TEST(a_model_in_memory_takes_the_stored_one_away) {
    store_put(store, "m", 1, true);
    store_put(store, "m", 2, false);
    ck_assert_double_eq(store_mark(store, "m"), 2);
    restart(0, 0);
    ck_assert_double_eq(store_mark(store, "m"), -ERROR_NOT_FOUND);
}

START_TEST(names_cannot_leave_the_directory) {
    store_put(store, "m", 1, true);
    const char *names[] = {"", "../there/m", "./m", ".gprd-locks", "m/"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ck_assert_double_eq(store_mark(store, names[i]), -ERROR_NOT_FOUND);
        ck_assert_int_eq(store_put(store, names[i], 2, true), ERROR_INVALID);
        ck_assert(!registry_delete(store, names[i], &err));
    }
    char longest[MODEL_NAME_SIZE] = {0};
    ck_assert_int_eq(store_put(store, memset(longest, 'x', sizeof longest - 1), 3, true), ERROR_NONE);
    ck_assert_double_eq(store_mark(store, "m"), 1);
}

START_TEST(files_are_private) {
    mode_t mask = umask(0);
    store_put(store, "m", 1, true);
    umask(mask);
    const char *files[] = {"m.gprd", ".gprd-locks", "", ".."};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct stat status;
        ck_assert_int_eq(stat(store_path(files[i]), &status), 0);
        ck_assert_int_eq(status.st_mode & 077, 0);
    }
}

START_TEST(the_least_recently_used_model_unloads) {
    size_t one = bytes_of_one_model();
    restart(0, 3 * one);
    store_put(store, "brief", 1, false);
    store_put(store, "a", 2, true);
    store_put(store, "b", 3, true);
    struct model *a = registry_find(store, "a", &err);
    store_put(store, "c", 4, true);
    ck_assert_uint_eq(registry_count(store).loaded_bytes, 3 * one);
    struct model *again = registry_find(store, "a", &err);
    ck_assert_ptr_eq(a, again);
    ck_assert_double_eq(store_mark(store, "b"), 3);
    ck_assert_double_eq(store_mark(store, "brief"), 1);
    ck_assert_uint_eq(registry_count(store).loaded, 3);
    model_release(a);
    model_release(again);
}

START_TEST(models_in_memory_are_refused_rather_than_dropped) {
    restart(0, 2 * bytes_of_one_model());
    ck_assert_int_eq(store_put(store, "stored", 1, true), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "a", 2, false), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "b", 3, false), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "stored", 4, false), ERROR_TOO_LARGE);
    ck_assert_int_eq(store_put(store, "b", 5, false), ERROR_NONE);
    ck_assert_double_eq(store_mark(store, "stored"), 1);
    ck_assert_double_eq(store_mark(store, "a"), 2);
    ck_assert(registry_delete(store, "a", &err));
    ck_assert_int_eq(store_put(store, "c", 6, false), ERROR_NONE);
}

START_TEST(the_tables_of_a_vecchia_model_count_too) {
    struct model *model = sample_model("a", 1000, 1);
    model->persist = false;
    restart(0, 2 * model_bytes(model));
    single_gp(model)->method = _i ? GP_METHOD_VECCHIA : GP_METHOD_EXACT;
    single_gp(model)->spec.solver = _i ? GP_SOLVER_VECCHIA : GP_SOLVER_DENSE;
    ck_assert_int_eq(registry_commit(store, (struct commit){.model = model}, &err),
                     _i ? COMMIT_FAILED : COMMIT_DONE);
    model_release(model);
}

START_TEST(the_limit_on_models_spares_replacements) {
    store_put(store, "a", 1, true);
    restart(2, 0);
    ck_assert_int_eq(store_put(store, "b", 2, false), ERROR_NONE);
    ck_assert_int_eq(store_put(store, "c", 3, true), ERROR_TOO_LARGE);
    ck_assert(!registry_has_room(store, "c", &err) && strstr(err.message, "--max-models"));
    ck_assert(registry_has_room(store, "a", &err));
    ck_assert_int_eq(store_put(store, "b", 4, true), ERROR_NONE);
    ck_assert(registry_delete(store, "a", &err));
    ck_assert_int_eq(store_put(store, "c", 5, true), ERROR_NONE);
    ck_assert_uint_eq(store_count_files(".gprd-draft"), 0);
}

static const char *listed(const json_t *list, size_t index, const char *field) {
    return json_string_value(json_object_get(json_array_get(list, index), field));
}

START_TEST(damaged_files_are_reported_and_kept) {
    store_put(store, "flipped", 1, true);
    store_put(store, "good", 2, true);
    write_into("flipped.gprd", 200, "?");
    write_into("empty.gprd", 0, "");
    write_into("notes.txt", 0, "not a model");
    restart(0, 0);
    store_put(store, "brief", 3, false);
    for (int twice = 0; twice < 2; twice++) {
        ck_assert_ptr_null(registry_find(store, "flipped", &err));
        ck_assert(err.kind == ERROR_UNCOMPUTABLE && strstr(err.message, "checksum"));
    }
    json_t *list = registry_list(store, &err);
    const char *names[] = {"brief", "empty", "flipped", "good"};
    ck_assert_uint_eq(json_array_size(list), 4);
    for (size_t i = 0; i < 4; i++) {
        ck_assert_str_eq(listed(list, i, "model"), names[i]);
        ck_assert_int_eq(json_object_get(json_array_get(list, i), "error") != NULL, i == 1 || i == 2);
    }
    json_decref(list);
    ck_assert_uint_eq(store_count_files(""), 4);
    ck_assert_double_eq(store_mark(store, "good"), 2);
    ck_assert(registry_delete(store, "empty", &err));
    store_put(store, "flipped", 4, true);
    ck_assert_double_eq(store_mark(store, "flipped"), 4);
}

START_TEST(a_start_removes_abandoned_drafts) {
    write_into(".gprd-draft-0123456789abcdef", 0, "half a model");
    restart(0, 0);
    ck_assert_uint_eq(store_count_files(".gprd-draft"), 0);
}

START_TEST(ten_thousand_models_stay_on_disk_until_used) {
    store_put(store, "m0", 7, true);
    char *first = strdup(store_path("m0.gprd"));
    for (int i = 1; i < 10000; i++) {
        char file[32];
        snprintf(file, sizeof file, "m%d.gprd", i);
        ck_assert_int_eq(link(first, store_path(file)), 0);
    }
    free(first);
    restart(10000, 0);
    json_t *list = registry_list(store, &err);
    ck_assert_uint_eq(json_array_size(list), 10000);
    ck_assert_str_eq(listed(list, 9999, "model"), "m9999");
    json_decref(list);
    ck_assert_double_eq(store_mark(store, "m4321"), 7);
    ck_assert_uint_eq(registry_count(store).loaded, 1);
    ck_assert_int_eq(store_put(store, "one-more", 8, true), ERROR_TOO_LARGE);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, store_set_up, store_tear_down);
    tcase_add_test(tests, a_restart_loads_only_what_is_used);
    tcase_add_test(tests, a_model_in_use_outlives_its_deletion);
    tcase_add_test(tests, a_model_in_memory_takes_the_stored_one_away);
    tcase_add_test(tests, names_cannot_leave_the_directory);
    tcase_add_test(tests, files_are_private);
    tcase_add_test(tests, the_least_recently_used_model_unloads);
    tcase_add_test(tests, models_in_memory_are_refused_rather_than_dropped);
    tcase_add_loop_test(tests, the_tables_of_a_vecchia_model_count_too, 0, 2);
    tcase_add_test(tests, the_limit_on_models_spares_replacements);
    tcase_add_test(tests, damaged_files_are_reported_and_kept);
    tcase_add_test(tests, a_start_removes_abandoned_drafts);
    tcase_add_test(tests, ten_thousand_models_stay_on_disk_until_used);
}
