/* Files that format version 1 wrote, each beside the answers that the daemon of the time gave. */
#include "base/util.h"
#include "support/daemon.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[] = {"outputs", "row-noise", "vecchia", "geographic", "dates", "table"};

/* An answer may have gained fields. Times, and the wording that describes this device, may differ. */
static void expect_within(const char *key, json_t *then, json_t *now) {
    if (strcmp(key, "timing_ms") == 0 || strcmp(key, "method_reason") == 0)
        return;
    ck_assert_msg(now, "%s is missing", key);
    if (json_is_object(then)) {
        for (void *at = json_object_iter(then); at; at = json_object_iter_next(then, at))
            expect_within(json_object_iter_key(at), json_object_iter_value(at),
                          json_object_get(now, json_object_iter_key(at)));
    } else if (json_is_array(then)) {
        ck_assert_msg(json_array_size(now) == json_array_size(then), "%s has another length", key);
        for (size_t i = 0; i < json_array_size(then); i++)
            expect_within(key, json_array_get(then, i), json_array_get(now, i));
    } else if (json_is_number(then)) {
        ck_assert_msg(is_close(json_number_value(now), json_number_value(then), 1e-7),
                      "%s is %.17g, not %.17g", key, json_number_value(now), json_number_value(then));
    } else {
        ck_assert_msg(json_equal(then, now), "%s differs", key);
    }
}

static void replay(json_t *call) {
    const char *body = json_string_value(json_object_get(call, "body"));
    const char *type = body && *body != '{' ? "Content-Type: text/csv" : "Content-Type: application/json";
    const char *path = json_string_value(json_object_get(call, "path"));
    struct reply reply =
        daemon_call(daemon_shared(), (struct call){.path = path, .headers = LIST(type), .body = body});
    ck_assert_msg(reply.status == 200, "%s: %s", path, reply.body);
    expect_within(path, json_object_get(call, "answer"), reply.json);
    reply_clear(&reply);
}

static void import(const char *name, const char *bytes, size_t size) {
    char path[96];
    snprintf(path, sizeof path, "/models/%s/file", name);
    struct call call = {.method = "PUT", .path = path, .body = bytes, .size = size};
    expect_status(daemon_call(daemon_shared(), call), 200);
}

static void move_in(const char *name, const char *bytes, size_t size) {
    char path[160];
    snprintf(path, sizeof path, "%s/%s.gprd", daemon_shared()->state_dir, name);
    remove(path);
    FILE *file = fopen(path, "we");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* The calls describe, predict, append and predict again. The last is repeated on what the append stored. */
START_TEST(a_file_opens_imports_and_takes_an_append) {
    const char *name = names[_i / 2];
    char path[160];
    size_t size = 0;
    snprintf(path, sizeof path, "tests/store/version-1/%s.gprd", name);
    char *bytes = read_file(path, &size);
    (_i % 2 ? import : move_in)(name, bytes, size);
    free(bytes);

    snprintf(path, sizeof path, "tests/store/version-1/%s.json", name);
    json_t *calls = json_load_file(path, 0, NULL);
    ck_assert_uint_eq(json_array_size(calls), 4);
    for (size_t i = 0; i < 4; i++)
        replay(json_array_get(calls, i));

    snprintf(path, sizeof path, "%s/%s.gprd", daemon_shared()->state_dir, name);
    bytes = read_file(path, &size);
    import(name, bytes, size);
    replay(json_array_get(calls, 3));
    free(bytes);
    json_decref(calls);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_file_opens_imports_and_takes_an_append, 0, 2 * COUNT_OF(names));
}
