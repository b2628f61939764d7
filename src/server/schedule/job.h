/* One job: its state, its description, and what becomes of its files. For jobs.c, whose lock guards it. */
#pragma once

#include "gp/engine.h"
#include "store/job_files.h"

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED };

struct job {
    /* These stay as they are once the job has started. */
    char id[MODEL_NAME_SIZE], model[MODEL_NAME_SIZE];
    struct stored_request request; /* its place in its model's order; it has a file only if it is stored */
    size_t stored_bytes;           /* 0 unless it is stored */
    uint8_t earlier_starts;

    enum job_state state;
    bool cancel;
    struct gp_progress progress;
    double started, ended; /* on the clock; 0 until then */
    json_t *result;
    struct error error;
};

/* A queued job. It points into itself, so it must not move. */
void job_init(struct job *job, const struct stored_request *request);

static inline bool job_has_ended(const struct job *job) {
    return job->state > JOB_RUNNING;
}

/* Takes over `result`, or NULL with the reason. */
void job_end(struct job *job, json_t *result, const struct error *reason);

/* A new reference, without the result. */
json_t *job_summary(const struct job *job);

/* Replaces the stored request of a job that has ended by its outcome. */
void job_store_outcome(const struct job *job, const struct directory *directory);

/* A job that this daemon does not have, as the disk shows it; or NULL. `cancel` tells whoever has it, or
 * adopts it, to end it. `has_ended` may be NULL. */
json_t *job_describe_stored(const struct directory *directory, const char *id, bool cancel, bool *has_ended);
