/* Work that goes on after its request has been answered, each job on a thread of its own. A stored job
 * outlasts its daemon: any daemon on the state directory adopts it, and all of them answer for it. Any
 * thread. */
#pragma once

#include "server/schedule/scheduler.h"
#include "store/job_files.h"

struct jobs_options {
    const struct directory *directory;
    struct scheduler *scheduler;
    size_t max_stored_bytes; /* of the requests of this daemon's jobs: --request-memory */
};

struct jobs *jobs_open(const struct jobs_options *options, struct error *err);
/* Waits for the jobs to end. */
void jobs_close(struct jobs *jobs);

struct job_call {
    const char *id;
    const struct ticket *ticket;
    struct watcher watcher; /* for its task */
    bool deferred;          /* to be set when there is no room to resume the job now */
};

/* Does the work, and returns the result or NULL. */
typedef json_t *job_function(void *context, struct job_call *call, struct error *err);

/* Gives the job its place in its model's order and, unless `body` is NULL, stores it durably. Then start it
 * or withdraw it. */
struct job_entry *jobs_accept(struct jobs *jobs, const char *id, const char *model,
                              const struct request_body *body, struct error *err);
/* On failure `run` has not been called, and the job is still to be withdrawn. */
bool jobs_start(struct job_entry *entry, job_function *run, void *context, struct error *err);
/* NULL is fine. */
void jobs_withdraw(struct job_entry *entry);

/* Now, and then twice a second: gives `resume` the stored jobs that no daemon has, and stops the jobs that
 * were superseded, or cancelled through another daemon. */
bool jobs_watch(struct jobs *jobs, job_function *resume, void *context, struct error *err);

/* New references. The list has the jobs that had ended when this daemon started and then its own, oldest
 * first and without results. Cancelling waits a moment for the job to end. */
json_t *jobs_list(struct jobs *jobs);
json_t *jobs_describe(struct jobs *jobs, const char *id, struct error *err);
json_t *jobs_cancel(struct jobs *jobs, const char *id, struct error *err);

size_t jobs_unfinished(struct jobs *jobs);
