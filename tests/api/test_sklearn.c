/* Replays the requests of sklearn_cases.json, in order, and compares the answers with scikit-learn's. */
#include "support/daemon.h"
#include "support/suite.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

enum { TABLE_BYTES = 1 << 16 };

/* Every number in `expected` must be at the same place in `actual`. */
static void compare(json_t *actual, json_t *expected, double tolerance, const char *name, const char *field) {
    size_t i;
    const char *key;
    json_t *part;
    ck_assert_msg(actual && json_array_size(actual) == json_array_size(expected), "%s: %s has another shape",
                  name, field);
    json_object_foreach (expected, key, part)
        compare(json_object_get(actual, key), part, tolerance, name, key);
    json_array_foreach (expected, i, part)
        compare(json_array_get(actual, i), part, tolerance, name, field);
    double ours = json_number_value(actual), theirs = json_number_value(expected);
    ck_assert_msg(is_close(ours, theirs, tolerance), "%s: %s is %.15g, not %.15g", name, field, ours, theirs);
}

/* Sends a CSV file, with `fields` in the query. */
static struct reply post_table(const char *path, json_t *fields, const char *table) {
    static char text[TABLE_BYTES];
    FILE *file = fopen(table, "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(text, 1, sizeof text, file);
    ck_assert(fclose(file) == 0 && size < sizeof text);
    char address[4096];
    size_t used = snprintf(address, sizeof address, "%s?persist=false", path);
    const char *key;
    json_t *field;
    json_object_foreach (fields, key, field) {
        char *dumped = json_dumps(field, JSON_ENCODE_ANY);
        char *escaped = curl_easy_escape(NULL, json_is_string(field) ? json_string_value(field) : dumped, 0);
        used += snprintf(address + used, sizeof address - used, "&%s=%s", key, escaped);
        ck_assert_uint_lt(used, sizeof address);
        curl_free(escaped);
        free(dumped);
    }
    return daemon_call(daemon_shared(), (struct call){.path = address,
                                                      .headers = LIST("Content-Type: text/csv"),
                                                      .body = text,
                                                      .size = size});
}

static void replay(json_t *step) {
    const char *name, *path, *table = NULL;
    json_t *body, *expected;
    double tolerance;
    ck_assert_int_eq(json_unpack(step, "{s:s, s:s, s:o, s:o, s:F, s?s}", "name", &name, "path", &path, "body",
                                 &body, "expected", &expected, "tolerance", &tolerance, "table", &table),
                     0);
    struct reply reply = table                ? post_table(path, body, table)
                         : json_is_null(body) ? daemon_get(daemon_shared(), path)
                                              : daemon_post_json(daemon_shared(), path, json_incref(body));
    ck_assert_msg(reply.status == 200, "%s: %.600s", name, reply.body);
    compare(reply.json, expected, tolerance, name, "the answer");
    reply_clear(&reply);
}

START_TEST(answers_match_scikit_learn) {
    json_t *steps = json_load_file("tests/api/sklearn_cases.json", 0, NULL), *step;
    size_t i;
    ck_assert_uint_gt(json_array_size(steps), 0);
    json_array_foreach (steps, i, step)
        replay(step);
    json_decref(steps);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, answers_match_scikit_learn);
}
