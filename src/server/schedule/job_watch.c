/* The rounds that keep this daemon's jobs in step with the state directory. */
#include "server/schedule/job_list.h"

#include "server/schedule/waiting.h"

#include <stdlib.h>
#include <string.h>

#define ROUND_SECONDS 0.5

/* A daemon's death counts against every job that it had. So that the cause alone is failed, jobs that have
 * seen SUSPECT_STARTS deaths are resumed one at a time. */
enum { SUSPECT_STARTS = 2, MAX_STARTS = 5 };

static json_t *end_as_cancelled(void *context, struct job_call *call, struct error *err) {
    (void)context, (void)call;
    error_set(err, ERROR_CANCELLED, "cancelled", NULL, "the job was cancelled");
    return NULL;
}

static json_t *give_up(void *context, struct job_call *call, struct error *err) {
    (void)context, (void)call;
    error_set(
        err, ERROR_UNCOMPUTABLE, "job_interrupted", NULL,
        "the daemon died %d times while it had this job, which may be the cause, so it is not run again; see "
        "the daemon's log",
        MAX_STARTS);
    return NULL;
}

static bool has_suspect(struct jobs *jobs) {
    bool found = false;
    pthread_mutex_lock(&jobs->lock);
    for (const struct job_entry *entry = jobs->first; entry && !found; entry = entry->next)
        found = !job_has_ended(&entry->job) && entry->job.earlier_starts >= SUSPECT_STARTS;
    pthread_mutex_unlock(&jobs->lock);
    return found;
}

static bool is_own(struct jobs *jobs, const char *id) {
    pthread_mutex_lock(&jobs->lock);
    bool found = jobs_find(jobs, id) != NULL;
    pthread_mutex_unlock(&jobs->lock);
    return found;
}

static json_t *resume_if_valid(void *context, struct job_call *call, struct error *err) {
    struct jobs *jobs = context;
    if (!ticket_is_valid(call->ticket, err) && err->kind == ERROR_CONFLICT)
        return NULL;
    *err = (struct error){0};
    return jobs->resume(jobs->resume_context, call, err);
}

static void restart(struct jobs *jobs, struct ticket *ticket, const char *id, struct job_marks marks,
                    size_t size) {
    struct error ignored;
    struct job_entry *entry = jobs_new_entry(jobs, ticket, id, size + 1);
    if (!entry)
        return;
    const struct directory *directory = jobs->options.directory;
    job_function *run = marks.cancelled              ? end_as_cancelled
                        : marks.starts >= MAX_STARTS ? give_up
                                                     : resume_if_valid;
    if (run == resume_if_valid) {
        entry->job.earlier_starts = marks.starts;
        job_mark_starts(directory, &entry->job.request, marks.starts + 1);
    }
    if (!jobs_start(entry, run, jobs, &ignored)) {
        job_mark_starts(directory, &entry->job.request, marks.starts);
        jobs_drop_entry(entry);
    }
}

static bool must_wait(struct jobs *jobs, struct job_marks marks) {
    return !marks.cancelled && marks.starts >= SUSPECT_STARTS && marks.starts < MAX_STARTS &&
           has_suspect(jobs);
}

/* The marks are read once the ticket is held, since the request's last holder may have just removed it. */
static void adopt(void *context, const struct stored_request *request) {
    struct jobs *jobs = context;
    const struct directory *directory = jobs->options.directory;
    struct ticket ticket;
    struct job_marks marks;
    size_t size = 0;
    if (scheduler_state(jobs->options.scheduler) != SCHEDULER_SERVING ||
        !ticket_adopt(&ticket, directory, request->name, request->number))
        return;
    if (job_outcome_exists(directory, request->label)) {
        request_remove(directory, request);
    } else if (!is_own(jobs, request->label) && job_marks_read(directory, request, &marks, &size) &&
               !must_wait(jobs, marks)) {
        restart(jobs, &ticket, request->label, marks, size);
        return;
    }
    ticket_release(&ticket);
}

/* Enough of a job to look at the disk without the list's lock. */
struct pending {
    char id[MODEL_NAME_SIZE];
    struct ticket place; /* not held */
    bool is_stored;
};

static struct pending *list_pending(struct jobs *jobs, size_t *count) {
    pthread_mutex_lock(&jobs->lock);
    struct pending *list = jobs->unfinished ? calloc(jobs->unfinished, sizeof *list) : NULL;
    *count = 0;
    for (const struct job_entry *entry = jobs->first; list && entry; entry = entry->next) {
        const struct job *job = &entry->job;
        if (job_has_ended(job))
            continue;
        struct pending *pending = &list[(*count)++];
        *pending = (struct pending){.place = {jobs->options.directory, .number = job->request.number},
                                    .is_stored = job->stored_bytes > 0};
        memcpy(pending->id, job->id, sizeof job->id);
        memcpy(pending->place.name, job->model, sizeof job->model);
    }
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

static bool is_unwanted(const struct pending *pending) {
    struct error reason;
    struct job_marks marks;
    struct stored_request request = job_request_of(&pending->place, pending->id);
    return (!ticket_is_valid(&pending->place, &reason) && reason.kind == ERROR_CONFLICT) ||
           (pending->is_stored && job_marks_read(pending->place.directory, &request, &marks, NULL) &&
            marks.cancelled);
}

static void stop_unwanted(struct jobs *jobs) {
    size_t count = 0;
    struct pending *list = list_pending(jobs, &count);
    for (size_t i = 0; i < count; i++) {
        if (!is_unwanted(&list[i]))
            continue;
        pthread_mutex_lock(&jobs->lock);
        struct job_entry *entry = jobs_find(jobs, list[i].id);
        if (entry)
            entry->job.cancel = true;
        pthread_mutex_unlock(&jobs->lock);
    }
    free(list);
}

static void *keep_watch(void *context) {
    struct jobs *jobs = context;
    for (;;) {
        struct timespec deadline = deadline_in(ROUND_SECONDS);
        pthread_mutex_lock(&jobs->lock);
        if (!jobs->is_closing)
            pthread_cond_timedwait(&jobs->closing, &jobs->lock, &deadline);
        bool is_closing = jobs->is_closing, prunes = jobs->has_new_outcomes;
        jobs->has_new_outcomes = false;
        pthread_mutex_unlock(&jobs->lock);
        if (prunes)
            job_outcomes_prune(jobs->options.directory);
        if (is_closing)
            return NULL;
        stop_unwanted(jobs);
        order_scan(jobs->options.directory, adopt, jobs);
    }
}

bool jobs_watch(struct jobs *jobs, job_function *resume, void *context, struct error *err) {
    jobs->resume = resume;
    jobs->resume_context = context;
    order_scan(jobs->options.directory, adopt, jobs);
    jobs->is_watching = pthread_create(&jobs->watcher, NULL, keep_watch, jobs) == 0;
    return jobs->is_watching ||
           fail(err, ERROR_BUSY, "no_thread", NULL, "the system refused a thread to watch jobs");
}
