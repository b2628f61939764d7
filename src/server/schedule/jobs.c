#include "server/schedule/jobs.h"

#include "base/util.h"
#include "server/format/answer.h"
#include "server/schedule/waiting.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_JOBS = 1024, CANCEL_PATIENCE_SECONDS = 5 };

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED };

static const char *const state_names[] = {"queued", "running", "done", "failed", "cancelled"};

struct job {
    struct job *next;
    struct jobs *jobs;
    char id[MODEL_NAME_SIZE], model[MODEL_NAME_SIZE];
    job_function *run;
    void *context;

    enum job_state state;
    bool cancel;
    struct gp_progress progress;
    double started, ended; /* on the clock; 0 until then */
    json_t *result;
    struct error error;
};

struct jobs {
    pthread_mutex_t lock; /* guards the list and every job in it */
    pthread_cond_t job_ended;
    struct job *first;
    size_t unfinished, finished;
};

struct jobs *jobs_open(struct error *err) {
    struct jobs *jobs = malloc(sizeof *jobs);
    if (jobs)
        *jobs = (struct jobs){.lock = PTHREAD_MUTEX_INITIALIZER, .job_ended = PTHREAD_COND_INITIALIZER};
    else
        (void)fail_memory(err);
    return jobs;
}

static void forget(struct job **link) {
    struct job *job = *link;
    *link = job->next;
    json_decref(job->result);
    free(job);
}

void jobs_close(struct jobs *jobs) {
    if (!jobs)
        return;
    pthread_mutex_lock(&jobs->lock);
    while (jobs->unfinished)
        pthread_cond_wait(&jobs->job_ended, &jobs->lock);
    pthread_mutex_unlock(&jobs->lock);
    while (jobs->first)
        forget(&jobs->first);
    free(jobs);
}

size_t jobs_unfinished(struct jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    size_t count = jobs->unfinished;
    pthread_mutex_unlock(&jobs->lock);
    return count;
}

static bool has_ended(const struct job *job) {
    return job->state > JOB_RUNNING;
}

static void forget_earliest_ended(struct jobs *jobs) {
    struct job **earliest = NULL;
    for (struct job **link = &jobs->first; *link; link = &(*link)->next)
        if (has_ended(*link) && (!earliest || (*link)->ended < (*earliest)->ended))
            earliest = link;
    if (earliest) {
        forget(earliest);
        jobs->finished--;
    }
}

static bool note_progress(void *context, const struct gp_progress *progress) {
    struct job *job = context;
    pthread_mutex_lock(&job->jobs->lock);
    if (progress && job->state == JOB_QUEUED) {
        job->state = JOB_RUNNING;
        job->started = clock_seconds();
    }
    if (progress)
        job->progress = *progress;
    bool wanted = !job->cancel;
    pthread_mutex_unlock(&job->jobs->lock);
    return wanted;
}

static void *run_job(void *context) {
    struct job *job = context;
    struct jobs *jobs = job->jobs;
    struct error error = {0};
    json_t *result = job->run(job->context, (struct watcher){note_progress, job}, &error);
    pthread_mutex_lock(&jobs->lock);
    job->result = result;
    job->error = error;
    job->state = result ? JOB_DONE : error.kind == ERROR_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
    job->ended = clock_seconds();
    jobs->unfinished--;
    if (++jobs->finished > KEPT_JOBS)
        forget_earliest_ended(jobs);
    pthread_cond_broadcast(&jobs->job_ended);
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

bool jobs_start(struct jobs *jobs, const char *id, const char *model, job_function *run, void *context,
                struct error *err) {
    struct job *job = malloc(sizeof *job);
    if (!job)
        return fail_memory(err);
    *job = (struct job){.jobs = jobs, .run = run, .context = context, .progress.best_likelihood = NAN};
    snprintf(job->id, sizeof job->id, "%s", id);
    snprintf(job->model, sizeof job->model, "%s", model);

    pthread_mutex_lock(&jobs->lock);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_job, job) == 0;
    if (started) {
        pthread_detach(thread);
        struct job **last = &jobs->first;
        while (*last)
            last = &(*last)->next;
        *last = job;
        jobs->unfinished++;
    } else {
        free(job);
    }
    pthread_mutex_unlock(&jobs->lock);
    return started || fail(err, ERROR_BUSY, "no_thread", NULL, "the system refused the job a thread");
}

static json_t *describe_progress(const struct job *job) {
    double elapsed = job->started ? (has_ended(job) ? job->ended : clock_seconds()) - job->started : 0;
    const char *stage = job->state == JOB_RUNNING ? job->progress.stage : NULL;
    return json_pack("{s:s, s:I, s:o, s:f}", "stage", stage ? stage : state_names[job->state], "evaluations",
                     (json_int_t)job->progress.evaluations, "best_log_marginal_likelihood",
                     json_finite(job->progress.best_likelihood), "elapsed_seconds",
                     round(elapsed * 1e3) / 1e3);
}

static json_t *describe_briefly(const struct job *job) {
    json_t *value = json_pack("{s:s, s:s, s:s, s:o}", "job", job->id, "state", state_names[job->state],
                              "model", job->model, "progress", describe_progress(job));
    if (job->state == JOB_FAILED)
        json_put(&value, "error", describe_error(&job->error));
    return value;
}

json_t *jobs_list(struct jobs *jobs) {
    json_t *list = json_array();
    pthread_mutex_lock(&jobs->lock);
    for (const struct job *job = jobs->first; job && list; job = job->next)
        json_push(&list, describe_briefly(job));
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

static struct job *find(const struct jobs *jobs, const char *id) {
    struct job *job = jobs->first;
    while (job && strcmp(job->id, id) != 0)
        job = job->next;
    return job;
}

json_t *jobs_describe(struct jobs *jobs, const char *id, struct error *err) {
    pthread_mutex_lock(&jobs->lock);
    const struct job *job = find(jobs, id);
    json_t *value = job ? describe_briefly(job) : NULL;
    if (job && job->result)
        json_put(&value, "result", json_incref(job->result));
    pthread_mutex_unlock(&jobs->lock);
    if (!job)
        error_set(err, ERROR_NOT_FOUND, "unknown_job", NULL,
                  "there is no job \"%s\"; a daemon remembers the last %d that ended, until it stops", id,
                  KEPT_JOBS);
    else if (!value)
        (void)fail_memory(err);
    return value;
}

json_t *jobs_cancel(struct jobs *jobs, const char *id, struct error *err) {
    struct timespec deadline = deadline_in(CANCEL_PATIENCE_SECONDS);
    pthread_mutex_lock(&jobs->lock);
    for (struct job *job; (job = find(jobs, id)) && !has_ended(job);) {
        job->cancel = true;
        if (pthread_cond_timedwait(&jobs->job_ended, &jobs->lock, &deadline))
            break;
    }
    pthread_mutex_unlock(&jobs->lock);
    return jobs_describe(jobs, id, err);
}
