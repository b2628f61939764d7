/* Accepting and running jobs. */
#include "server/schedule/job_list.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

struct jobs *jobs_open(const struct jobs_options *options, struct error *err) {
    json_t *earlier = job_outcomes_list(options->directory);
    struct jobs *jobs = earlier ? malloc(sizeof *jobs) : NULL;
    if (!jobs) {
        json_decref(earlier);
        (void)fail_memory(err);
        return NULL;
    }
    *jobs = (struct jobs){.options = *options,
                          .earlier = earlier,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .job_ended = PTHREAD_COND_INITIALIZER,
                          .closing = PTHREAD_COND_INITIALIZER,
                          .has_new_outcomes = json_array_size(earlier) > 0};
    return jobs;
}

static struct job_entry **link_to(struct jobs *jobs, const struct job_entry *entry) {
    struct job_entry **link = &jobs->first;
    while (*link != entry)
        link = &(*link)->next;
    return link;
}

static void forget(struct jobs *jobs, struct job_entry *entry) {
    *link_to(jobs, entry) = entry->next;
    json_decref(entry->job.result);
    free(entry);
}

void jobs_close(struct jobs *jobs) {
    if (!jobs)
        return;
    pthread_mutex_lock(&jobs->lock);
    jobs->is_closing = true;
    pthread_cond_signal(&jobs->closing);
    pthread_mutex_unlock(&jobs->lock);
    if (jobs->is_watching)
        pthread_join(jobs->watcher, NULL);
    pthread_mutex_lock(&jobs->lock);
    while (jobs->unfinished)
        pthread_cond_wait(&jobs->job_ended, &jobs->lock);
    pthread_mutex_unlock(&jobs->lock);
    while (jobs->first)
        forget(jobs, jobs->first);
    json_decref(jobs->earlier);
    free(jobs);
}

size_t jobs_unfinished(struct jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    size_t count = jobs->unfinished;
    pthread_mutex_unlock(&jobs->lock);
    return count;
}

struct job_entry *jobs_find(const struct jobs *jobs, const char *id) {
    struct job_entry *entry = jobs->first;
    while (entry && strcmp(entry->job.id, id) != 0)
        entry = entry->next;
    return entry;
}

struct job_entry *jobs_new_entry(struct jobs *jobs, struct ticket *ticket, const char *id,
                                 size_t stored_bytes) {
    struct job_entry *entry = malloc(sizeof *entry);
    if (!entry) {
        ticket_release(ticket);
        return NULL;
    }
    struct stored_request request = job_request_of(ticket, id);
    *entry = (struct job_entry){.jobs = jobs, .ticket = *ticket};
    job_init(&entry->job, &request);
    entry->job.stored_bytes = stored_bytes;
    pthread_mutex_lock(&jobs->lock);
    jobs->stored_bytes += stored_bytes;
    pthread_mutex_unlock(&jobs->lock);
    return entry;
}

void jobs_drop_entry(struct job_entry *entry) {
    struct jobs *jobs = entry->jobs;
    ticket_release(&entry->ticket);
    pthread_mutex_lock(&jobs->lock);
    jobs->stored_bytes -= entry->job.stored_bytes;
    pthread_mutex_unlock(&jobs->lock);
    free(entry);
}

static bool check_stored_bytes(struct jobs *jobs, struct error *err) {
    pthread_mutex_lock(&jobs->lock);
    bool fits = jobs->stored_bytes <= jobs->options.max_stored_bytes;
    pthread_mutex_unlock(&jobs->lock);
    return fits ||
           fail(err, ERROR_BUSY, "queue_full", NULL,
                "the stored requests of jobs may take %zu bytes together, as --request-memory allows; try "
                "again when some have ended",
                jobs->options.max_stored_bytes);
}

struct job_entry *jobs_accept(struct jobs *jobs, const char *id, const char *model,
                              const struct request_body *body, struct error *err) {
    struct ticket ticket;
    if (!ticket_take(&ticket, jobs->options.directory, model, err))
        return NULL;
    struct job_entry *entry = jobs_new_entry(jobs, &ticket, id, body ? body->size + 1 : 0);
    if (!entry) {
        (void)fail_memory(err);
        return NULL;
    }
    if (!body || (check_stored_bytes(jobs, err) && job_request_store(&entry->ticket, id, body, err)))
        return entry;
    jobs_drop_entry(entry);
    return NULL;
}

void jobs_withdraw(struct job_entry *entry) {
    if (!entry)
        return;
    if (entry->job.stored_bytes)
        request_remove(entry->jobs->options.directory, &entry->job.request);
    jobs_drop_entry(entry);
}

static bool note_progress(void *context, const struct gp_progress *progress) {
    struct job_entry *entry = context;
    struct job *job = &entry->job;
    pthread_mutex_lock(&entry->jobs->lock);
    if (progress && job->state == JOB_QUEUED) {
        job->state = JOB_RUNNING;
        job->started = clock_seconds();
    }
    if (progress)
        job->progress = *progress;
    bool wanted = !job->cancel;
    pthread_mutex_unlock(&entry->jobs->lock);
    return wanted;
}

static void forget_earliest_ended(struct jobs *jobs) {
    struct job_entry *earliest = NULL;
    for (struct job_entry *entry = jobs->first; entry; entry = entry->next) {
        if (job_has_ended(&entry->job) && (!earliest || entry->job.ended < earliest->job.ended))
            earliest = entry;
    }
    if (earliest) {
        forget(jobs, earliest);
        jobs->finished--;
    }
}

/* A job that is left for later has `ended` NULL. */
static void publish(struct job_entry *entry, const struct job *ended) {
    struct jobs *jobs = entry->jobs;
    pthread_mutex_lock(&jobs->lock);
    jobs->stored_bytes -= entry->job.stored_bytes;
    jobs->has_new_outcomes |= ended && ended->stored_bytes;
    jobs->unfinished--;
    if (!ended) {
        forget(jobs, entry);
    } else {
        job_end(&entry->job, ended->result, &ended->error);
        entry->job.ended = ended->ended;
        if (++jobs->finished > KEPT_JOBS)
            forget_earliest_ended(jobs);
    }
    pthread_cond_broadcast(&jobs->job_ended);
    pthread_mutex_unlock(&jobs->lock);
}

/* The disk comes first, so that no client sees an end that a crash could undo. A start that ends in a fault
 * of the device stays counted, since the job may be the cause. */
static void *run_job(void *context) {
    struct job_entry *entry = context;
    const struct jobs_options *options = &entry->jobs->options;
    struct job_call call = {entry->job.id, &entry->ticket, .watcher = {note_progress, entry}};
    struct error error = {0}, superseded;
    json_t *result = entry->run(entry->context, &call, &error);
    if (error.kind == ERROR_CANCELLED && !ticket_is_valid(&entry->ticket, &superseded) &&
        superseded.kind == ERROR_CONFLICT)
        error = superseded;

    pthread_mutex_lock(&entry->jobs->lock);
    struct job job = entry->job;
    pthread_mutex_unlock(&entry->jobs->lock);
    bool is_postponed = call.deferred || (error.kind == ERROR_BUSY && strcmp(error.code, "stopping") == 0);
    bool is_left = job.stored_bytes && !result && (is_postponed || error.kind == ERROR_DEVICE);
    job_end(&job, result, &error);
    if (is_left && is_postponed)
        job_mark_starts(options->directory, &job.request, job.earlier_starts);
    else if (!is_left && job.stored_bytes)
        job_store_outcome(&job, options->directory);
    ticket_release(&entry->ticket);
    publish(entry, is_left ? NULL : &job);
    return NULL;
}

bool jobs_start(struct job_entry *entry, job_function *run, void *context, struct error *err) {
    struct jobs *jobs = entry->jobs;
    entry->run = run;
    entry->context = context;
    pthread_mutex_lock(&jobs->lock);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_job, entry) == 0;
    if (started) {
        pthread_detach(thread);
        *link_to(jobs, NULL) = entry;
        jobs->unfinished++;
    }
    pthread_mutex_unlock(&jobs->lock);
    return started || fail(err, ERROR_BUSY, "no_thread", NULL, "the system refused the job a thread");
}
