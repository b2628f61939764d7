/* Tokens, and the checks that keep other origins' pages away from a daemon without one. */
#include "base/util.h"
#include "support/suite.h"
#include "support/workload.h"

#include <stdlib.h>
#include <string.h>

static struct reply with_headers(const struct daemon *daemon, const char *path, const char *body,
                                 const char *const *headers) {
    return daemon_call(daemon, (struct call){.path = path, .body = body, .headers = headers});
}

#define TOKEN "open-sesame"
#define FIT "{\"model\":\"planted\",\"x\":[1,2,3],\"y\":[1,2,4],\"kernel\":\"matern32\"}"

START_TEST(a_token_guards_all_but_health) {
    struct daemon *daemon = daemon_new();
    char *file = daemon_write_file(daemon, "token", TOKEN "\r\n");
    daemon_launch(daemon, LIST("--token-file", file));
    expect_status(daemon_get(daemon, "/health"), 200);
    for (const char *const *path = LIST("/models", "/metrics", "/jobs", "/models/a/file", "/nowhere"); *path;
         path++) {
        struct reply reply = daemon_get(daemon, *path);
        ck_assert(reply_has_header(&reply, "WWW-Authenticate: Bearer"));
        expect_error(reply, 401, "--token-file");
    }
    for (const char *const *header =
             LIST("Authorization: Bearer", "Authorization: Bearer open", "Authorization: Bearer open-sesame2",
                  "Authorization: Bearer OPEN-SESAME", "Authorization: Basic open-sesame",
                  "Authorization: open-sesame");
         *header; header++)
        expect_status(with_headers(daemon, "/fit", FIT, LIST(*header)), 401);
    expect_status(daemon_get(daemon, "/models?access_token=" TOKEN), 401);
    expect_status(with_headers(daemon, "/models/planted", NULL, LIST("Authorization: Bearer " TOKEN)), 404);
    expect_status(
        with_headers(daemon, "/fit", FIT, LIST("authorization: bearer open-sesame", "Host: gp.example")),
        200);

    ck_assert_int_eq(daemon_stop(daemon), 0);
    char *log = daemon_log(daemon);
    ck_assert_ptr_nonnull(strstr(log, "GET /models 401"));
    ck_assert_ptr_null(strstr(log, TOKEN));
    free(log);
    free(file);
    daemon_free(daemon);
}
END_TEST

START_TEST(a_useless_token_file_stops_the_start) {
    struct daemon *daemon = daemon_new();
    for (const char *const *text = LIST("", " \n", "two words\n", "two\nlines\n"); *text; text++) {
        char *file = daemon_write_file(daemon, "token", *text);
        ck_assert_int_eq(daemon_run(daemon, LIST("--listen", "127.0.0.1:0", "--token-file", file)), 2);
        daemon_await_log(daemon, "must hold one token");
        free(file);
    }
    ck_assert_int_eq(daemon_run(daemon, LIST("--listen", "127.0.0.1:0", "--token-file", daemon->state_dir)),
                     2);
    daemon_await_log(daemon, "cannot read --token-file");
    daemon_free(daemon);
}
END_TEST

/* Nothing here binds the address. */
START_TEST(an_address_beyond_loopback_needs_a_token_or_the_opt_out) {
    struct daemon *daemon = daemon_new();
    char *file = daemon_write_file(daemon, "token", TOKEN);
    for (const char *const *address = LIST("0.0.0.0:0", "[::]:0"); *address; address++) {
        ck_assert_int_eq(daemon_run(daemon, LIST("--listen", *address, "--state-dir", daemon->state_dir)), 2);
        daemon_await_log(daemon, "needs --token-file");
        ck_assert_int_eq(daemon_run(daemon, LIST("--check-config", "--listen", *address)), 2);
        ck_assert_int_eq(
            daemon_run(daemon, LIST("--check-config", "--listen", *address, "--token-file", file)), 0);
        ck_assert_int_eq(
            daemon_run(daemon, LIST("--check-config", "--listen", *address, "--allow-unauthenticated")), 0);
    }
    for (const char *const *address = LIST("127.0.0.2:0", "[::1]:0", "localhost:0"); *address; address++)
        ck_assert_int_eq(daemon_run(daemon, LIST("--check-config", "--listen", *address)), 0);
    free(file);
    daemon_free(daemon);
}
END_TEST

/* The headers that a browser or a proxy would send. */
static const struct {
    bool is_post;
    long status;
    const char *headers[4];
} visits[] = {
    /* Its own page. */
    {true, 200, {"Host: localhost:8470", "Origin: http://localhost:8470", "Sec-Fetch-Site: same-origin"}},
    {true, 200, {"Host: [::1]:8470", "Origin: http://[::1]:8470"}},
    {false, 200, {"Host: LOCALHOST", "Sec-Fetch-Site: none"}},
    /* A link to it. */
    {false, 200, {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
    /* Behind a proxy that keeps the Host, and one that replaces it. */
    {true, 200, {"Host: gp.example", "Origin: https://gp.example"}},
    {true, 200, {"Host: lab.example:8443", "Origin: https://lab.example:8443"}},
    {true, 200, {"Host: 127.0.0.1:8470", "Origin: https://gp.example"}},
    /* Forms and scripts on other origins, other local ports among them. */
    {true, 403, {"Origin: http://other.example", "Content-Type: text/plain"}},
    {true, 403, {"Origin: null"}},
    {true, 403, {"Host: localhost:8470", "Origin: http://localhost:3000"}},
    {true, 403, {"Host: gp.example", "Origin: https://gp.example:444"}},
    {true, 403, {"Host: gp.example", "Origin: https://gp.example.other.example"}},
    {true, 403, {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
    {false, 403, {"Origin: http://other.example"}},
    {false, 403, {"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"}},
    {false, 403, {"Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe"}},
    /* A name rebound to loopback, which the browser takes for the page's own origin. */
    {false, 403, {"Host: other.example:8470"}},
    {true, 403, {"Host: other.example", "Origin: http://other.example", "Sec-Fetch-Site: same-origin"}},
    {false, 403, {"Host: localhost.other.example"}},
    {false, 403, {"Host: 127.0.0.1.other.example"}},
    {false, 403, {"Host: gp.exam"}},
};

START_TEST(only_its_own_origin_can_use_a_tokenless_daemon) {
    struct daemon *daemon = daemon_start(LIST("--allowed-hosts", "gp.example, lab.example:8443"));
    for (size_t i = 0; i < COUNT_OF(visits); i++) {
        struct reply reply = with_headers(daemon, visits[i].is_post ? "/fit" : "/models",
                                          visits[i].is_post ? FIT : NULL, visits[i].headers);
        ck_assert_msg(reply.status == visits[i].status, "visit %zu got %ld", i, reply.status);
        ck_assert(!reply_has_header(&reply, "Access-Control-"));
        expect_error(reply, visits[i].status, visits[i].status == 403 ? "--allowed-hosts" : NULL);
        bool fitted = visits[i].is_post && visits[i].status == 200;
        expect_status(daemon_delete(daemon, "/models/planted"), fitted ? 200 : 404);
    }
    struct reply reply = daemon_get(daemon, "/models");
    ck_assert(reply_has_header(&reply, "Cross-Origin-Resource-Policy: same-origin"));
    reply_clear(&reply);
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_token_guards_all_but_health);
    tcase_add_test(tests, a_useless_token_file_stops_the_start);
    tcase_add_test(tests, an_address_beyond_loopback_needs_a_token_or_the_opt_out);
    tcase_add_test(tests, only_its_own_origin_can_use_a_tokenless_daemon);
}
