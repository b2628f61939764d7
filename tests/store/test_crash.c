/* SIGKILL amid fits, jobs, replacements, appends and deletions. KILLS=200 in the environment is the long run.
 */
#include "base/random.h"
#include "support/suite.h"
#include "support/workload.h"

#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WRITERS = 4, FIRST_ROWS = 12 };

/* What each writer adds to its fits, its appends and its requests for a description. */
static const struct {
    const char *fit, *append, *query;
} KINDS[WRITERS] = {{WAVE_FIXED, "", ""},
                    {WAVE_FIXED, "", ""},
                    {"'kernel':'auto'", "", ""},
                    {"'group':[1,1,1,1,1,1,1,1,1,1,1,1]", ",'group':[1]", "?group=1"}};

/* A fit's known mean tells it from every other fit. No rows means no model. */
struct version {
    int mean, rows;
};

/* Each writer changes one model of its own, and now and then leaves it for good and takes a new name. */
struct writer {
    const struct daemon *daemon;
    int id, serial, fits;
    struct random random;
    struct version acknowledged, pending;
    long refusal;
    json_t *settled; /* the final version of each name it has left */
    json_t *jobs;    /* the paths of those accepted since the last start */
    pthread_t thread;
};

static atomic_size_t acknowledgements, accepted_jobs;

struct name {
    char text[32];
};

static struct name name_of(const struct writer *writer) {
    struct name name;
    snprintf(name.text, sizeof name.text, "w%d-%d", writer->id, writer->serial);
    return name;
}

/* A 202 counts as the fit itself: the writer goes straight on, and the daemon must keep the order. */
static struct reply fit(struct writer *writer, bool as_job) {
    writer->pending = (struct version){++writer->fits, FIRST_ROWS};
    char *body = wave_body(FIRST_ROWS, "'model':'%s','mean':%d,%s", name_of(writer).text, writer->fits,
                           KINDS[writer->id].fit);
    struct call call = {
        .path = "/fit", .body = body, .headers = as_job ? LIST("Prefer: respond-async") : NULL};
    struct reply reply = daemon_call(writer->daemon, call);
    free(body);
    if (reply.status == 202) {
        json_array_append_new(writer->jobs,
                              json_sprintf("/jobs/%s", json_string_value(reply_at(&reply, "job"))));
        accepted_jobs++;
        reply.status = 200;
    }
    return reply;
}

static struct reply change(struct writer *writer) {
    char path[64];
    size_t choice = random_below(&writer->random, writer->acknowledged.rows ? 10 : 4);
    if (choice < 4)
        return fit(writer, choice % 2);
    snprintf(path, sizeof path, "/models/%s%s", name_of(writer).text, choice < 9 ? "/append" : "");
    if (choice < 9)
        return daemon_post(writer->daemon, path, "{'x':[%d],'y':[1]%s}", writer->pending.rows++,
                           KINDS[writer->id].append);
    writer->pending = (struct version){0};
    return daemon_delete(writer->daemon, path);
}

static void *keep_writing(void *context) {
    for (struct writer *writer = context;;) {
        if (writer->acknowledged.rows && random_below(&writer->random, 20) == 0) {
            json_object_set_new(writer->settled, name_of(writer).text,
                                json_pack("[ii]", writer->acknowledged.mean, writer->acknowledged.rows));
            writer->serial++;
            writer->acknowledged = writer->pending = (struct version){0};
        }
        struct reply reply = change(writer);
        long status = reply.status;
        reply_clear(&reply);
        atomic_fetch_add(&acknowledgements, status != 0);
        if (status != 200) {
            writer->refusal = status;
            return NULL;
        }
        writer->acknowledged = writer->pending;
    }
}

static struct version served(const struct writer *writer, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/models/%s%s", name, KINDS[writer->id].query);
    struct reply reply = daemon_get(writer->daemon, path);
    ck_assert_msg(reply.status == 200 || reply.status == 404, "%s: %s", name, reply.body);
    struct version version = {0};
    if (reply.status == 200)
        version = (struct version){(int)reply_number(&reply, "mean"), (int)reply_number(&reply, "n")};
    reply_clear(&reply);
    return version;
}

static bool same(struct version a, struct version b) {
    return a.mean == b.mean && a.rows == b.rows;
}

static void check_jobs(struct writer *writer) {
    for (size_t i = 0; i < json_array_size(writer->jobs); i++) {
        struct reply reply = daemon_get(writer->daemon, json_string_value(json_array_get(writer->jobs, i)));
        ck_assert_msg(reply.status == 200 &&
                          (reply_at(&reply, "result") || strstr(reply.body, "\"superseded\"")),
                      "%s", reply.body);
        reply_clear(&reply);
    }
    json_array_clear(writer->jobs);
}

/* The request that the kill cut off may have taken effect, but only as a whole. */
static void check_after_restart(struct writer *writer) {
    ck_assert_int_eq(writer->refusal, 0);
    check_jobs(writer);
    struct version found = served(writer, name_of(writer).text);
    ck_assert_msg(same(found, writer->acknowledged) || same(found, writer->pending),
                  "%s is fit %d with %d rows, but fit %d with %d was acknowledged", name_of(writer).text,
                  found.mean, found.rows, writer->acknowledged.mean, writer->acknowledged.rows);
    writer->acknowledged = writer->pending = found;
}

static void check_settled(const struct writer *writer) {
    const char *name;
    json_t *kept;
    json_object_foreach (writer->settled, name, kept) {
        struct version expected = {0};
        json_unpack(kept, "[ii]", &expected.mean, &expected.rows);
        ck_assert_msg(same(served(writer, name), expected), "%s was lost or changed", name);
    }
}

static size_t count_files(const struct daemon *daemon, const char *prefix) {
    char pattern[128];
    snprintf(pattern, sizeof pattern, "%s/%s*", daemon->state_dir, prefix);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void write_until_killed(struct daemon *daemon, struct writer *writers, struct random *random) {
    size_t enough = atomic_load(&acknowledgements) + WRITERS + random_below(random, 40);
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&writers[i].thread, NULL, keep_writing, &writers[i]), 0);
    for (int waited = 0; waited < 200000 && atomic_load(&acknowledgements) < enough; waited++)
        usleep(500);
    usleep(random_below(random, 2000));
    daemon_kill(daemon);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
}

START_TEST(no_acknowledged_change_is_lost) {
    const char *asked = getenv("KILLS");
    size_t kills = asked ? strtoul(asked, NULL, 10) : 6, drafts = 0, resumed = 0, settled = 0;
    struct daemon *daemon = daemon_start(NULL);
    struct random random = {1};
    struct writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        writers[i] =
            (struct writer){daemon, .id = i, .random = {i}, .settled = json_object(), .jobs = json_array()};
    for (size_t kill = 0; kill < kills; kill++) {
        write_until_killed(daemon, writers, &random);
        resumed += count_files(daemon, ".gprd-queues/*/*.job-");
        drafts += count_files(daemon, ".gprd-draft-");
        daemon_launch(daemon, NULL);
        AWAIT(count_files(daemon, ".gprd-queues/") == 0 && metric_value(daemon, "gprd_jobs") == 0);
        ck_assert_uint_eq(count_files(daemon, ".gprd-draft-"), 0);
        for (int i = 0; i < WRITERS; i++)
            check_after_restart(&writers[i]);
    }
    for (int i = 0; i < WRITERS; i++) {
        check_settled(&writers[i]);
        settled += json_object_size(writers[i].settled);
        json_decref(writers[i].settled);
        json_decref(writers[i].jobs);
    }
    ck_assert_uint_ge(acknowledgements, kills * WRITERS);
    printf("%zu kills, %zu acknowledged changes, %zu finished models, %zu writes cut off, %zu jobs, %zu of "
           "them cut off\n",
           kills, atomic_load(&acknowledgements), settled, drafts, atomic_load(&accepted_jobs), resumed);
    daemon_free(daemon);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, no_acknowledged_change_is_lost);
}
