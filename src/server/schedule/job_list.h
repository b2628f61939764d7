/* The jobs of this daemon, as jobs.c, which runs them, shares them with job_watch.c and job_queries.c. */
#pragma once

#include "server/schedule/job.h"
#include "server/schedule/jobs.h"

#include <pthread.h>

struct job_entry {
    struct job job;
    struct job_entry *next;
    struct jobs *jobs;
    struct ticket ticket; /* for the job's thread alone */
    job_function *run;
    void *context;
};

struct jobs {
    struct jobs_options options;
    json_t *earlier; /* the summaries of the jobs that had ended at the start */

    pthread_mutex_t lock; /* guards the rest, and every job in the list */
    pthread_cond_t job_ended, closing;
    struct job_entry *first;
    size_t unfinished, finished, stored_bytes;
    bool has_new_outcomes;

    job_function *resume;
    void *resume_context;
    pthread_t watcher;
    bool is_watching, is_closing;
};

/* Under the lock. */
struct job_entry *jobs_find(const struct jobs *jobs, const char *id);

/* Takes over the ticket, and counts the bytes whatever the limit. */
struct job_entry *jobs_new_entry(struct jobs *jobs, struct ticket *ticket, const char *id,
                                 size_t stored_bytes);
/* For an entry that is not in the list. Leaves its files. */
void jobs_drop_entry(struct job_entry *entry);
