/* Work that goes on after its request has been answered, each job on a thread of its own. Any thread. */
#pragma once

#include "server/schedule/scheduler.h"

#include <jansson.h>

struct jobs;

struct jobs *jobs_open(struct error *err);
/* Waits for the jobs to end. */
void jobs_close(struct jobs *jobs);

/* Does the work, frees `context`, and returns the result or NULL. `watcher` is for its task. */
typedef json_t *job_function(void *context, struct watcher watcher, struct error *err);

/* On failure `run` has not been called. */
bool jobs_start(struct jobs *jobs, const char *id, const char *model, job_function *run, void *context,
                struct error *err);

/* New references. The list, oldest first, leaves results out. Cancelling waits a moment for the job to end.
 */
json_t *jobs_list(struct jobs *jobs);
json_t *jobs_describe(struct jobs *jobs, const char *id, struct error *err);
json_t *jobs_cancel(struct jobs *jobs, const char *id, struct error *err);

size_t jobs_unfinished(struct jobs *jobs);
