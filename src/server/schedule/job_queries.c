/* Listing, describing and cancelling jobs, this daemon's or another's. */
#include "server/schedule/job_list.h"

#include "base/util.h"
#include "server/schedule/waiting.h"
#include "table/json/tree.h"

#include <unistd.h>

enum { CANCEL_PATIENCE_SECONDS = 5 };

json_t *jobs_list(struct jobs *jobs) {
    json_t *list = json_array();
    pthread_mutex_lock(&jobs->lock);
    size_t earlier = json_array_size(jobs->earlier);
    for (size_t i = earlier - min_size(earlier, KEPT_JOBS - jobs->finished); i < earlier; i++)
        json_push(&list, json_deep_copy(json_array_get(jobs->earlier, i)));
    for (const struct job_entry *entry = jobs->first; entry && list; entry = entry->next)
        json_push(&list, job_summary(&entry->job));
    pthread_mutex_unlock(&jobs->lock);
    return list;
}

json_t *jobs_describe(struct jobs *jobs, const char *id, struct error *err) {
    pthread_mutex_lock(&jobs->lock);
    const struct job_entry *entry = jobs_find(jobs, id);
    json_t *value = entry ? job_summary(&entry->job) : NULL;
    if (entry && entry->job.result)
        json_put(&value, "result", json_incref(entry->job.result));
    pthread_mutex_unlock(&jobs->lock);
    if (!entry)
        value = job_describe_stored(jobs->options.directory, id, false, NULL);
    if (!entry && !value)
        error_set(err, ERROR_NOT_FOUND, "unknown_job", NULL,
                  "there is no job \"%s\"; the last %d that ended are kept, but one with \"persist\": false "
                  "only by "
                  "its own daemon, until that stops",
                  id, KEPT_JOBS);
    else if (!value)
        (void)fail_memory(err);
    return value;
}

/* False when this daemon does not have the job. */
static bool cancel_own(struct jobs *jobs, const char *id, const struct timespec *deadline) {
    struct job_entry *entry = NULL;
    pthread_mutex_lock(&jobs->lock);
    while ((entry = jobs_find(jobs, id)) && !job_has_ended(&entry->job)) {
        entry->job.cancel = true;
        if (pthread_cond_timedwait(&jobs->job_ended, &jobs->lock, deadline))
            break;
    }
    pthread_mutex_unlock(&jobs->lock);
    return entry != NULL;
}

/* The stored request is marked first, so that the job stays cancelled if its daemon dies before it has ended.
 */
json_t *jobs_cancel(struct jobs *jobs, const char *id, struct error *err) {
    struct timespec deadline = deadline_in(CANCEL_PATIENCE_SECONDS);
    double end = clock_seconds() + CANCEL_PATIENCE_SECONDS;
    bool has_ended = false;
    json_decref(job_describe_stored(jobs->options.directory, id, true, &has_ended));
    while (!cancel_own(jobs, id, &deadline) && !has_ended && clock_seconds() < end) {
        usleep((useconds_t)(1e6 * WAIT_TICK_SECONDS));
        json_decref(job_describe_stored(jobs->options.directory, id, false, &has_ended));
    }
    return jobs_describe(jobs, id, err);
}
