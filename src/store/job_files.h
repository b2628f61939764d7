/* What the disk keeps of a job: its request until it ends, and then its outcome. IDs are valid model names.
 * Any thread. */
#pragma once

#include "store/order.h"
#include "table/body.h"

#include <jansson.h>

/* A job's request goes in its model's queue, labelled with its ID. */
static inline struct stored_request job_request_of(const struct ticket *ticket, const char *id) {
    return (struct stored_request){.name = ticket->name, .label = id, .number = ticket->number};
}

/* Durable on return, with one start counted. */
bool job_request_store(const struct ticket *ticket, const char *id, const struct request_body *body,
                       struct error *err);

/* Sets the bytes, the content type and the query of `body`, after asking it to reserve their memory. They
 * point into what it returns, which is for free(). */
void *job_request_load(const struct ticket *ticket, const char *id, struct request_body *body,
                       struct error *err);

/* The two bytes of a request's file that change. */
struct job_marks {
    uint8_t starts; /* that no orderly stop has ended */
    uint8_t cancelled;
};

/* False when there is no such request. `size`, of its file, may be NULL. */
bool job_marks_read(const struct directory *directory, const struct stored_request *request,
                    struct job_marks *marks, size_t *size);
/* Each is durable on return, unless the disk fails. */
void job_mark_starts(const struct directory *directory, const struct stored_request *request, uint8_t starts);
void job_mark_cancelled(const struct directory *directory, const struct stored_request *request);

/* The most outcomes that are kept, and their bytes; the newest always stays. */
enum { KEPT_JOBS = 1024, KEPT_JOB_BYTES = 256 << 20 };

/* `result` may be NULL. Durable on return. */
bool job_outcome_store(const struct directory *directory, const char *id, const json_t *summary,
                       const json_t *result);
bool job_outcome_exists(const struct directory *directory, const char *id);
/* The summary with its "result", as a new reference; or NULL. */
json_t *job_outcome_load(const struct directory *directory, const char *id);
/* A new array of the summaries, oldest first. */
json_t *job_outcomes_list(const struct directory *directory);
void job_outcomes_prune(const struct directory *directory);
