#include "support/workload.h"

#include "base/random.h"
#include "base/util.h"

#include <check.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 300, POLL_MICROSECONDS = 10000 };

double await_more(double start, const char *condition) {
    if (start && clock_seconds() - start > PATIENCE_SECONDS)
        ck_abort_msg("it never came true that %s", condition);
    if (start)
        usleep(POLL_MICROSECONDS);
    return clock_seconds();
}

static void print_column(FILE *out, const char *name, size_t n, bool is_y) {
    fprintf(out, "\"%s\":[", name);
    for (size_t i = 0; i < n; i++) {
        double x = ((double)i + 0.5) / (double)n;
        fprintf(out, "%.9g%s", is_y ? sin(6 * x) : x, i + 1 < n ? "," : "],");
    }
}

static char *make_body(size_t n, bool with_y, const char *members) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    fputc('{', out);
    print_column(out, "x", n, false);
    if (with_y)
        print_column(out, "y", n, true);
    for (; *members; members++)
        fputc(*members == '\'' ? '"' : *members, out);
    fputc('}', out);
    fclose(out);
    return text;
}

char *wave_body(size_t n, const char *members, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, members);
    vsnprintf(text, sizeof text, members, arguments);
    va_end(arguments);
    return make_body(n, true, text);
}

char *endless_body(const char *model, double max_seconds) {
    enum { ROWS = 160, INPUTS = 30 };
    double x[ROWS * INPUTS], y[ROWS] = {0};
    struct random random = {0};
    for (size_t i = 0; i < COUNT_OF(x); i++)
        y[i / INPUTS] += sin(6 * (x[i] = random_uniform(&random)));
    json_t *body = json_pack("{s:s, s:s, s:o, s:o, s:{s:s, s:i, s:i, s:o*}}", "model", model, "kernel",
                             "matern32", "x", json_numbers(x, ROWS, INPUTS), "y", json_numbers(y, ROWS, 0),
                             "optimize", "objective", "ml", "restarts", 1000, "max_evaluations", 1000000,
                             "max_seconds", max_seconds > 0 ? json_real(max_seconds) : NULL);
    char *text = json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(body);
    if (!text)
        abort();
    return text;
}

char *wave_query(const char *model, size_t m) {
    char text[256];
    snprintf(text, sizeof text, "'model':'%s'", model);
    return make_body(m, false, text);
}

char *wave_padded_query(const char *model, size_t size) {
    char head[192], *text;
    int length = snprintf(head, sizeof head, "{\"model\":\"%s\",\"x\":[", model);
    if (asprintf(&text, "%s%*s", head, (int)size - length, "0.00025]}") < 0)
        abort();
    return text;
}

struct reply wave_post(const struct daemon *daemon, const char *path, char *body) {
    struct reply reply = daemon_call(daemon, (struct call){.path = path, .body = body});
    free(body);
    return reply;
}

void wave_fit(const struct daemon *daemon, const char *model, size_t n) {
    expect_status(wave_post(daemon, "/fit", wave_body(n, "'model':'%s'," WAVE_FIXED, model)), 200);
}

void wave_check(const struct daemon *daemon, const char *model) {
    struct reply reply = daemon_post(daemon, "/predict", "{'model':'%s','x':[0.3]}", model);
    ck_assert_double_eq_tol(reply_number(&reply, "mean.0"), sin(6 * 0.3), 0.02);
    reply_clear(&reply);
}

struct job_path job_submit(const struct daemon *daemon, char *body) {
    struct reply reply = daemon_call(
        daemon, (struct call){.path = "/fit", .body = body, .headers = LIST("Prefer: respond-async")});
    free(body);
    struct job_path job;
    char location[96];
    snprintf(job.text, sizeof job.text, "/jobs/%s", reply_text(&reply, "job"));
    snprintf(location, sizeof location, "Location: %s\r", job.text);
    ck_assert(reply_has_header(&reply, location));
    expect_status(reply, 202);
    return job;
}

struct job_path job_submit_endless(const struct daemon *daemon, const char *model) {
    return job_submit(daemon, endless_body(model, 0));
}

static bool job_is(const struct daemon *daemon, struct job_path job, const char *state, struct reply *reply) {
    reply_clear(reply);
    *reply = daemon_get(daemon, job.text);
    const char *now = reply_text(reply, "state");
    bool may_change = strcmp(now, "queued") == 0 || strcmp(now, "running") == 0;
    ck_assert_msg(may_change || strcmp(now, state) == 0, "the job is not %s: %s", state, reply->body);
    return strcmp(now, state) == 0;
}

struct reply job_await(const struct daemon *daemon, struct job_path job, const char *state) {
    struct reply reply = {0};
    AWAIT(job_is(daemon, job, state, &reply));
    return reply;
}

double metric_value(const struct daemon *daemon, const char *series) {
    char start[256];
    int length = snprintf(start, sizeof start, "\n%s ", series);
    struct reply reply = daemon_get(daemon, "/metrics");
    const char *line = strstr(reply.body, start);
    double value = line ? strtod(line + length, NULL) : 0;
    expect_status(reply, 200);
    return value;
}

void metric_await(const struct daemon *daemon, const char *series, double value) {
    for (double start = await_more(0, series); metric_value(daemon, series) != value;)
        await_more(start, series);
}
