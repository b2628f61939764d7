/* 64 clients, well and badly behaved, on loopback against small budgets. It lasts $SOAK_SECONDS, or 6. */
#include "base/random.h"
#include "base/util.h"
#include "support/raw.h"
#include "support/suite.h"
#include "support/workload.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CLIENTS = 64, MODELS = 12, GRID = 2000, LARGE_ROWS = 1100, MAX_BODY = 2 << 20, THIRDS = 3 };

struct soak {
    const struct daemon *daemon;
    struct reply expected[MODELS]; /* each model's predictions on the grid, made while all was quiet */
    atomic_bool over;
    atomic_ulong right, busy, wrong;
};

struct client {
    struct soak *soak;
    const struct habit *habit;
    struct random random;
    char model[32]; /* its own */
};

struct habit {
    void (*act)(struct client *client);
    size_t clients;
    double rest; /* mean seconds between acts */
};

static bool is_busy(const struct reply *reply) {
    return reply->status == 503 && reply_has_header(reply, "Retry-After: ");
}

/* Counts a reply and clears it. True when it was right. */
static bool judge(struct client *client, struct reply *reply, long status, bool holds) {
    struct soak *soak = client->soak;
    bool right = reply->status == status && holds;
    (*(right ? &soak->right : is_busy(reply) ? &soak->busy : &soak->wrong))++;
    if (!right && !is_busy(reply))
        fprintf(stderr, "%s wanted %ld and got %ld %.300s\n", client->model, status, reply->status,
                reply->body);
    reply_clear(reply);
    return right;
}

static double number_at(const struct reply *reply, const char *key, size_t index) {
    const json_t *value = json_array_get(reply_at(reply, key), index);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool agrees(const struct reply *reply, size_t index, const struct reply *expected, size_t point) {
    return fabs(number_at(reply, "mean", index) - number_at(expected, "mean", point)) < 1e-9 &&
           fabs(number_at(reply, "variance", index) - number_at(expected, "variance", point)) < 1e-9;
}

static double grid_point(size_t index) {
    return ((double)index + 0.5) / GRID;
}

/* Most go to one model, so that they merge; the rest keep evicting the others' factors. */
static void predict_point(struct client *client) {
    size_t model = random_below(&client->random, 16) ? 0 : random_below(&client->random, MODELS);
    size_t point = random_below(&client->random, GRID);
    struct reply reply = daemon_post(client->soak->daemon, "/predict", "{'model':'m%zu','x':[%.9g]}", model,
                                     grid_point(point));
    judge(client, &reply, 200, agrees(&reply, 0, &client->soak->expected[model], point));
}

static char *grid_query(size_t model) {
    char name[32];
    snprintf(name, sizeof name, "m%zu", model);
    return wave_query(name, GRID);
}

static void predict_grid(struct client *client) {
    size_t model = random_below(&client->random, MODELS);
    struct reply reply = wave_post(client->soak->daemon, "/predict", grid_query(model));
    bool holds = true;
    for (size_t i = 0; holds && i < GRID; i++)
        holds = agrees(&reply, i, &client->soak->expected[model], i);
    judge(client, &reply, 200, holds);
}

/* Far from its data a model predicts its known mean, which tells each version from the last. */
static void refit_and_append(struct client *client) {
    const struct daemon *daemon = client->soak->daemon;
    size_t n = 10 + random_below(&client->random, 300), mean = random_below(&client->random, 1000000);
    struct reply reply = wave_post(daemon, "/fit",
                                   wave_body(n, "'model':'%s','mean':%zu,'persist':%s," WAVE_FIXED,
                                             client->model, mean, n % 2 ? "true" : "false"));
    if (!judge(client, &reply, 200, true))
        return;
    char path[64];
    snprintf(path, sizeof path, "/models/%s/append", client->model);
    reply = daemon_post(daemon, path, "{'x':[2],'y':[0]}");
    judge(client, &reply, 200, (size_t)json_integer_value(reply_at(&reply, "n")) == n + 1);
    reply = daemon_post(daemon, "/predict", "{'model':'%s','x':[1000]}", client->model);
    judge(client, &reply, 200, fabs(number_at(&reply, "mean", 0) - (double)mean) < 1e-6);
    *strrchr(path, '/') = '\0';
    if (n % 3 == 0) {
        reply = daemon_delete(daemon, path);
        judge(client, &reply, 200, true);
    }
}

/* Two dense ones do not fit in the device's budget together. */
static void fit_large(struct client *client) {
    const struct daemon *daemon = client->soak->daemon;
    const char *solver = random_below(&client->random, 4) ? "dense" : "vecchia";
    struct reply reply =
        wave_post(daemon, "/fit",
                  wave_body(LARGE_ROWS, "'model':'%s','solver':'%s'," WAVE_FIXED, client->model, solver));
    if (!judge(client, &reply, 200, true))
        return;
    reply = wave_post(daemon, "/predict", wave_query(client->model, GRID));
    judge(client, &reply, 200, fabs(number_at(&reply, "mean", 777) - sin(6 * grid_point(777))) < 0.01);
}

static void search_and_explain(struct client *client) {
    const struct daemon *daemon = client->soak->daemon;
    size_t n = 30 + random_below(&client->random, 30);
    struct reply reply = wave_post(daemon, "/fit", wave_body(n, "'model':'%s'", client->model));
    if (!judge(client, &reply, 200, reply_at(&reply, "members") != NULL))
        return;
    reply = daemon_post(daemon, "/predict", "{'model':'%s','x':[0.4],'interval':0.9}", client->model);
    judge(client, &reply, 200, fabs(number_at(&reply, "mean", 0) - sin(6 * 0.4)) < 0.05);
    char path[64];
    snprintf(path, sizeof path, "/models/%s/explain", client->model);
    reply = daemon_get(daemon, path);
    judge(client, &reply, 200, reply_at(&reply, "checks") != NULL);
}

static void ask_for_a_suggestion(struct client *client) {
    struct reply reply =
        daemon_post(client->soak->daemon, "/suggest",
                    "{'space':{'a':{'min':0,'max':6}},'minimize':'y','trials':[{'a':0,'y':4},{'a':1,'y':1},"
                    "{'a':3,'y':1},{'a':4,'y':4},{'a':5,'y':9},{'a':6,'y':16}]}");
    const json_t *first = json_array_get(reply_at(&reply, "suggestions"), 0);
    judge(client, &reply, 200, fabs(json_number_value(json_object_get(first, "a")) - 2) < 1);
}

static void rest(struct client *client, double mean_seconds) {
    double end = clock_seconds() + 2 * mean_seconds * random_uniform(&client->random);
    while (!client->soak->over && clock_seconds() < end)
        usleep((unsigned)(1e6 * fmax(0, fmin(0.2, end - clock_seconds()))));
}

static void start_and_cancel_job(struct client *client) {
    char *body = endless_body(client->model, 0), path[64];
    struct call call = {.path = "/fit", .body = body, .headers = LIST("Prefer: respond-async")};
    struct reply reply = daemon_call(client->soak->daemon, call);
    free(body);
    snprintf(path, sizeof path, "/jobs/%s", reply.status == 202 ? reply_text(&reply, "job") : "");
    if (!judge(client, &reply, 202, true))
        return;
    rest(client, 0.1);
    reply = daemon_delete(client->soak->daemon, path);
    judge(client, &reply, 200, !reply_at(&reply, "error"));
}

/* The append is sent at once, and must land on the job's model. */
static void submit_job_and_append(struct client *client) {
    const struct daemon *daemon = client->soak->daemon;
    size_t n = 10 + random_below(&client->random, 300);
    char *body = wave_body(n, "'model':'%s'," WAVE_FIXED, client->model), job[64], path[64];
    struct reply reply = daemon_call(
        daemon, (struct call){.path = "/fit", .body = body, .headers = LIST("Prefer: respond-async")});
    free(body);
    snprintf(job, sizeof job, "/jobs/%s", reply.status == 202 ? reply_text(&reply, "job") : "");
    if (!judge(client, &reply, 202, true))
        return;
    snprintf(path, sizeof path, "/models/%s/append", client->model);
    reply = daemon_post(daemon, path, "{'x':[2],'y':[0]}");
    if (!judge(client, &reply, 200, (size_t)json_integer_value(reply_at(&reply, "n")) == n + 1))
        return;
    reply = daemon_get(daemon, job);
    /* The append may overtake the moment at which the job shows its end. */
    for (int tries = 0; tries < 100 && reply_at(&reply, "progress") && !reply_at(&reply, "result"); tries++) {
        reply_clear(&reply);
        usleep(10000);
        reply = daemon_get(daemon, job);
    }
    judge(client, &reply, 200, (size_t)json_integer_value(reply_at(&reply, "result.n")) == n);
}

/* Holds memory with most of a body, then sends the end of it or stalls. */
static void send_slowly(struct client *client) {
    char *body = wave_padded_query("m0", MAX_BODY);
    body[MAX_BODY - 1] = '\0';
    int socket = raw_post_head(client->soak->daemon, "/predict", MAX_BODY);
    raw_send(socket, body);
    free(body);
    if (!raw_is_readable(socket, 3 * random_uniform(&client->random)))
        raw_send(socket, "}");
    struct reply reply = raw_finish(socket);
    bool was_cut_off = reply.status == 408;
    judge(client, &reply, was_cut_off ? 408 : 200,
          was_cut_off || agrees(&reply, 0, client->soak->expected, 0));
}

/* Leaves amid the body, the work or the answer. */
static void vanish(struct client *client) {
    size_t when = random_below(&client->random, 3);
    char *body = when == 1 ? endless_body(client->model, 0) : grid_query(0);
    int socket =
        raw_post_head(client->soak->daemon, when == 1 ? "/fit" : "/predict", strlen(body) + (when == 0));
    raw_send(socket, body);
    free(body);
    raw_is_readable(socket, when == 2 ? 60 : 0.1 * random_uniform(&client->random));
    close(socket);
}

static void send_too_much(struct client *client) {
    char *body = calloc(1, 2 * MAX_BODY);
    if (!body)
        abort();
    const char *header = random_below(&client->random, 2) ? "Expect:" : "Transfer-Encoding: chunked";
    struct call call = {.path = "/fit", .body = body, .size = 2 * MAX_BODY, .headers = LIST(header)};
    struct reply reply = daemon_call(client->soak->daemon, call);
    free(body);
    judge(client, &reply, 413, true);
}

static void send_nonsense(struct client *client) {
    char *body = wave_body(50, "'model':'m0'");
    body[random_below(&client->random, strlen(body))] = '\0';
    struct reply reply = wave_post(client->soak->daemon, "/fit", body);
    judge(client, &reply, 400, true);
}

static const struct habit habits[] = {
    {predict_point, 27, 0.2},   {submit_job_and_append, 4, 1},
    {fit_large, 2, 3},          {predict_grid, 4, 3},
    {refit_and_append, 6, 1},   {start_and_cancel_job, 2, 5},
    {send_slowly, 6, 1},        {vanish, 4, 3},
    {send_too_much, 3, 1},      {send_nonsense, 3, 0.5},
    {search_and_explain, 2, 2}, {ask_for_a_suggestion, 1, 2},
};

static void *keep_acting(void *context) {
    struct client *client = context;
    do {
        client->habit->act(client);
        rest(client, client->habit->rest);
    } while (!client->soak->over);
    return NULL;
}

static void fit_models(struct soak *soak) {
    for (size_t model = 0; model < MODELS; model++) {
        char *body = wave_body(200 + 30 * model, "'model':'m%zu','solver':'dense'," WAVE_FIXED, model);
        expect_status(wave_post(soak->daemon, "/fit", body), 200);
        soak->expected[model] = wave_post(soak->daemon, "/predict", grid_query(model));
        for (size_t i = 0; i < GRID; i += 100)
            ck_assert_double_eq_tol(number_at(&soak->expected[model], "mean", i), sin(6 * grid_point(i)),
                                    0.02);
    }
    /* The compiler's memory is not growth. */
    expect_status(wave_post(soak->daemon, "/fit",
                            wave_body(LARGE_ROWS, "'model':'compiled','method':'vecchia'," WAVE_FIXED)),
                  200);
    wave_check(soak->daemon, "compiled");
    expect_status(wave_post(soak->daemon, "/fit", endless_body("compiled", 0.1)), 200);
    struct client first = {.soak = soak, .model = "compiled"};
    search_and_explain(&first);
    ask_for_a_suggestion(&first);
}

static void start_clients(struct soak *soak, struct client *clients, pthread_t *threads) {
    size_t count = 0;
    for (const struct habit *habit = habits; habit < habits + COUNT_OF(habits); habit++)
        for (size_t i = 0; i < habit->clients; i++, count++) {
            clients[count] = (struct client){soak, habit, {count}, ""};
            snprintf(clients[count].model, sizeof clients[count].model, "client%zu", count);
            ck_assert_int_eq(pthread_create(&threads[count], NULL, keep_acting, &clients[count]), 0);
        }
    ck_assert_uint_eq(count, CLIENTS);
}

static double peak_megabytes(const struct daemon *daemon, double seconds) {
    double peak = 0;
    for (double end = clock_seconds() + seconds; clock_seconds() < end; usleep(250000))
        peak = fmax(peak, metric_value(daemon, "process_resident_memory_bytes") / (1 << 20));
    return peak;
}

static void print_figures(const struct soak *soak, const double peaks[THIRDS]) {
    printf("right %lu, told to retry %lu, wrong %lu; peak resident MiB by thirds: %.0f %.0f %.0f\n",
           soak->right, soak->busy, soak->wrong, peaks[0], peaks[1], peaks[2]);
    for (const char *const *series = LIST("gprd_factor_evictions_total", "gprd_merged_predictions_total",
                                          "gprd_device_memory_waits_total");
         *series; series++)
        printf("%s %.0f\n", *series, metric_value(soak->daemon, *series));
}

START_TEST(mixed_clients_get_no_wrong_answer_and_memory_stays_flat) {
    const char *given = getenv("SOAK_SECONDS");
    double seconds = given ? fmin(strtod(given, NULL), 3600) : 6, peaks[THIRDS];
    struct daemon *daemon =
        daemon_start(LIST("--request-memory", "10M", "--device-memory", "12M", "--model-memory", "256K",
                          "--max-body", "2M", "--idle-timeout", "2", "--log-requests=false"));
    struct soak soak = {.daemon = daemon};
    struct client clients[CLIENTS];
    pthread_t threads[CLIENTS];
    fit_models(&soak);
    start_clients(&soak, clients, threads);
    for (size_t i = 0; i < THIRDS; i++)
        peaks[i] = peak_megabytes(daemon, seconds / THIRDS);
    soak.over = true;
    for (size_t i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);

    print_figures(&soak, peaks);
    ck_assert_uint_eq(soak.wrong, 0);
    ck_assert_uint_ge(soak.right, CLIENTS / 2);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* They hold on to freed memory. */
    double slack = seconds < 120 ? 64 : 16; /* A short run is still filling the budgets and the heap. */
    ck_assert_double_le(peaks[2], fmax(peaks[0], peaks[1]) + slack);
#endif
    for (const char *const *series =
             LIST("gprd_request_memory_bytes", "gprd_queued_fits", "gprd_queued_predictions", "gprd_jobs");
         *series; series++)
        metric_await(daemon, *series, 0);
    for (size_t model = 0; model < MODELS; model++)
        reply_clear(&soak.expected[model]);
    daemon_free(daemon);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, mixed_clients_get_no_wrong_answer_and_memory_stays_flat);
}
