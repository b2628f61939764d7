/* Appends as records at the end of a file. */
#include "base/util.h"
#include "model/single.h"
#include "store/model_file.h"
#include "support/sample_model.h"
#include "support/scratch_store.h"
#include "support/suite.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SECTOR = 512 };

static struct error err;

static struct stat status_of(const char *file) {
    struct stat status;
    ck_assert_int_eq(stat(store_path(file), &status), 0);
    return status;
}

static size_t file_size(void) {
    return (size_t)status_of("m.gprd").st_size;
}

/* Row i has the target i and the number 2i, and the model's `rows_skipped` is its n, so both must come from
 * the same version.
 */
static struct model *counting_model(size_t n) {
    struct model *model = sample_model("m", n, 0);
    size_t *numbers = calloc(n, sizeof *numbers);
    if (!numbers)
        abort();
    for (size_t i = 0; i < n; i++) {
        model->rows.data.y[i] = (double)i;
        numbers[i] = 2 * i;
    }
    model->rows.data.rows = single_gp(model)->data.rows = numbers;
    model->rows_skipped = n;
    return model;
}

static bool commit_to(struct model *model, bool appending) {
    struct error reason;
    struct model *parent = appending ? registry_find(store, "m", &reason) : NULL;
    enum commit_result result =
        registry_commit(store, (struct commit){.model = model, .parent = parent}, &reason);
    model_release(parent);
    model_release(model);
    return result == COMMIT_DONE;
}

/* Returns the size of the file. */
static size_t start_with(size_t n) {
    ck_assert(commit_to(counting_model(n), false));
    return file_size();
}

static size_t grow_to(size_t n) {
    ck_assert(commit_to(counting_model(n), true));
    return file_size();
}

/* 0 when the bytes are refused. */
static size_t rows_in(const char *bytes, size_t size) {
    struct model *model = model_file_decode(bytes, size, "m", &err);
    size_t n = model ? model->rows.data.n : 0;
    bool right = !model || model->rows_skipped == n;
    for (size_t i = 0; i < n; i++)
        right &= model->rows.data.y[i] == (double)i && gp_row_number(&model->rows.data, i) == 2 * i &&
                 model->rows.data.x[i] == 0.25 * (double)i;
    if (!right)
        ck_abort_msg("a model of %zu rows came back changed", n);
    model_release(model);
    return n;
}

static size_t rows_in_file(const char *file) {
    size_t size = 0;
    char *bytes = read_file(store_path(file), &size);
    size_t n = rows_in(bytes, size);
    free(bytes);
    return n;
}

static size_t listed_rows(void) {
    json_t *list = registry_list(store, &err);
    size_t n = (size_t)json_integer_value(json_object_get(json_array_get(list, 0), "n"));
    json_decref(list);
    return n;
}

START_TEST(an_append_costs_its_own_rows) {
    size_t before = start_with(50000);
    ino_t inode = status_of("m.gprd").st_ino;
    struct registry *replica = store_open(0, 0);
    for (size_t n = 50001; n <= 50003; n++) {
        size_t size = grow_to(n);
        ck_assert(size < before + 2000 && status_of("m.gprd").st_ino == inode);
        before = size;
        struct model *seen = registry_find(replica, "m", &err);
        ck_assert_uint_eq(seen->rows.data.n, n);
        model_release(seen);
    }
    ck_assert_uint_eq(rows_in_file("m.gprd"), 50003);
    ck_assert_uint_eq(listed_rows(), 50003);
    registry_close(replica);
}

START_TEST(records_at_most_double_a_file) {
    size_t first = start_with(4000), largest = 0, rewrites = 0;
    for (size_t n = 4001, before = first; n <= 4200; n++) {
        size_t size = grow_to(n);
        rewrites += size < before;
        largest = max_size(largest, before = size);
    }
    ck_assert(rewrites >= 1 && rewrites <= 3);
    ck_assert_uint_le(largest, 2 * (first + (size_t)200 * 3 * sizeof(double)));
    ck_assert_uint_eq(rows_in_file("m.gprd"), 4200);
}

START_TEST(an_append_that_changes_old_rows_is_stored_whole) {
    struct model *other = counting_model(100);
    other->rows.data.y[50] = -1;
    ck_assert(commit_to(other, false));
    grow_to(101);
    ck_assert_uint_eq(rows_in_file("m.gprd"), 101);
}

START_TEST(a_file_that_is_cut_anywhere_holds_its_last_whole_version) {
    size_t first = start_with(3), second = grow_to(5), size = grow_to(6);
    char *bytes = read_file(store_path("m.gprd"), NULL);
    for (size_t length = first; length <= size; length++) {
        char *cut = duplicate(bytes, length);
        ck_assert_uint_eq(rows_in(cut, length), length == size ? 6 : length >= second ? 5 : 3);
        free(cut);
    }
    free(bytes);
}

START_TEST(a_flipped_bit_does_not_pass_for_a_cut) {
    size_t first = start_with(3);
    grow_to(5);
    size_t size = grow_to(6), accepted = 0;
    char *bytes = read_file(store_path("m.gprd"), NULL);
    for (size_t bit = 8 * first; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= (char)(1 << bit % 8);
        accepted += rows_in(bytes, size) > 0;
        bytes[bit / 8] ^= (char)(1 << bit % 8);
    }
    ck_assert_uint_eq(accepted, 0);
    free(bytes);
}

START_TEST(only_the_last_record_may_have_unwritten_sectors) {
    size_t first = start_with(3), second = grow_to(100), size = grow_to(200);
    for (size_t start = first, end = 0; start < size; start = end) {
        end = min_size(round_up(start + 1, SECTOR), start < second ? second : size);
        char *bytes = read_file(store_path("m.gprd"), NULL);
        memset(bytes + start, 0, end - start);
        ck_assert_uint_eq(rows_in(bytes, size), start < second ? 0 : 100);
        free(bytes);
    }
}

START_TEST(a_file_with_a_cut_record_is_listed_and_takes_appends) {
    start_with(3);
    grow_to(5);
    size_t size = grow_to(6);
    ck_assert_int_eq(truncate(store_path("m.gprd"), (off_t)size - 9), 0);
    ck_assert_uint_eq(listed_rows(), 5);
    grow_to(7);
    grow_to(8);
    ck_assert_uint_eq(rows_in_file("m.gprd"), 8);
}

START_TEST(a_backup_by_hard_link_does_not_change) {
    start_with(3);
    char *path = strdup(store_path("m.gprd"));
    ck_assert_int_eq(link(path, store_path("backup")), 0);
    free(path);
    grow_to(4);
    ck_assert_uint_eq(rows_in_file("backup"), 3);
    ck_assert_uint_eq(rows_in_file("m.gprd"), 4);
}

enum { LAST_ROW = 200 };

static void *keep_appending(void *acknowledged) {
    for (size_t n = 4; n <= LAST_ROW && commit_to(counting_model(n), true); n++)
        *(atomic_size_t *)acknowledged = n;
    return NULL;
}

/* Some programs copy as many bytes as the file had when they opened it, and others read on to its end. */
static size_t rows_in_copy(bool to_the_end) {
    static char bytes[1 << 18];
    struct stat status;
    FILE *file = fopen(store_path("m.gprd"), "re");
    ck_assert(file && fstat(fileno(file), &status) == 0);
    size_t size = fread(bytes, 1, to_the_end ? sizeof bytes : (size_t)status.st_size, file);
    fclose(file);
    return rows_in(bytes, size);
}

START_TEST(a_copy_taken_amid_appends_is_sound) {
    atomic_size_t acknowledged = 3;
    pthread_t thread;
    start_with(3);
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_appending, &acknowledged), 0);
    for (size_t copies = 0; pthread_tryjoin_np(thread, NULL) != 0; copies++) {
        size_t least = acknowledged;
        ck_assert_uint_ge(rows_in_copy(copies % 2), least);
    }
    ck_assert_uint_eq(rows_in_file("m.gprd"), LAST_ROW);
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, store_set_up, store_tear_down);
    tcase_add_test(tests, an_append_costs_its_own_rows);
    tcase_add_test(tests, records_at_most_double_a_file);
    tcase_add_test(tests, an_append_that_changes_old_rows_is_stored_whole);
    tcase_add_test(tests, a_file_that_is_cut_anywhere_holds_its_last_whole_version);
    tcase_add_test(tests, a_flipped_bit_does_not_pass_for_a_cut);
    tcase_add_test(tests, only_the_last_record_may_have_unwritten_sectors);
    tcase_add_test(tests, a_file_with_a_cut_record_is_listed_and_takes_appends);
    tcase_add_test(tests, a_backup_by_hard_link_does_not_change);
    tcase_add_test(tests, a_copy_taken_amid_appends_is_sound);
}
