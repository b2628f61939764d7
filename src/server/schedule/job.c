#include "server/schedule/job.h"

#include "base/util.h"
#include "table/json/tree.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const state_names[] = {
    [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",     [JOB_DONE] = "done",
    [JOB_FAILED] = "failed", [JOB_CANCELLED] = "cancelled",
};

void job_init(struct job *job, const struct stored_request *request) {
    *job = (struct job){.request = {job->model, job->id, request->number}, .progress.best_likelihood = NAN};
    snprintf(job->id, sizeof job->id, "%s", request->label);
    snprintf(job->model, sizeof job->model, "%s", request->name);
}

void job_end(struct job *job, json_t *result, const struct error *reason) {
    job->result = result;
    job->error = *reason;
    job->state = result ? JOB_DONE : reason->kind == ERROR_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
    job->ended = clock_seconds();
}

static json_t *describe_progress(const struct job *job) {
    double elapsed = job->started ? (job_has_ended(job) ? job->ended : clock_seconds()) - job->started : 0;
    const char *stage = job->state == JOB_RUNNING ? job->progress.stage : NULL;
    return json_pack("{s:s, s:I, s:o, s:f}", "stage", stage ? stage : state_names[job->state], "evaluations",
                     (json_int_t)job->progress.evaluations, "best_log_marginal_likelihood",
                     json_finite(job->progress.best_likelihood), "elapsed_seconds",
                     round(elapsed * 1e3) / 1e3);
}

json_t *job_summary(const struct job *job) {
    json_t *value = json_pack("{s:s, s:s, s:s, s:o}", "job", job->id, "state", state_names[job->state],
                              "model", job->model, "progress", describe_progress(job));
    if (job->state == JOB_FAILED)
        json_put(&value, "error", describe_error(&job->error));
    return value;
}

/* The request goes even when there is no room for the outcome, or the job would run again and again. */
void job_store_outcome(const struct job *job, const struct directory *directory) {
    json_t *summary = job_summary(job);
    if (summary)
        job_outcome_store(directory, job->id, summary, job->result);
    json_decref(summary);
    request_remove(directory, &job->request);
}

struct search {
    const char *id;
    struct job found;
};

static void match_request(void *context, const struct stored_request *request) {
    struct search *search = context;
    if (strcmp(request->label, search->id) == 0)
        job_init(&search->found, request);
}

/* An outcome is stored before its request is removed, so looking in the other order misses no job. */
json_t *job_describe_stored(const struct directory *directory, const char *id, bool cancel, bool *has_ended) {
    struct search search = {.id = id};
    if (model_name_is_valid(id) && !job_outcome_exists(directory, id))
        order_scan(directory, match_request, &search);
    json_t *outcome = job_outcome_load(directory, id);
    bool is_pending = !outcome && *search.found.id;
    if (has_ended)
        *has_ended = !is_pending;
    if (!is_pending)
        return outcome;
    if (cancel)
        job_mark_cancelled(directory, &search.found.request);
    search.found.state = request_is_held(directory, &search.found.request) ? JOB_RUNNING : JOB_QUEUED;
    return job_summary(&search.found);
}
