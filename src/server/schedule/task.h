/* A piece of work for the device. */
#pragma once

#include "gp/engine.h"

#include <semaphore.h>

enum task_kind { TASK_PREDICT, TASK_FIT, TASK_KINDS };

/* Whoever waits for a task. Called on the task's thread: with NULL while it queues, and with its progress as
 * it starts, pauses and ends. */
struct watcher {
    bool (*still_wanted)(void *context, const struct gp_progress *progress);
    void *context;
};

enum task_state { TASK_IDLE, TASK_WAITING, TASK_HOLDING, TASK_MERGED, TASK_DONE };

struct task {
    struct watcher watcher;
    double seconds; /* an estimate */
    /* Runs while holding the device, and again after an ERROR_BUSY that waiting can cure. */
    bool (*work)(struct task *task, struct gp_call *call);
    void *context;
    enum task_kind kind;

    /* The rest is the scheduler's. */
    enum task_state state;
    struct scheduler *scheduler;
    struct task *next;
    struct task *merged; /* those whose work it does with its own, through `next` */
    sem_t woken;
    uint64_t ticket; /* order of arrival */
    size_t lane;
    double used;         /* device seconds, in this attempt */
    double virtual_time; /* advances with `used`; in its lane, the task that is furthest behind goes next */
    bool paused;         /* has paused in this attempt, so may hold device memory */
    bool awaited;        /* ... for which a blocked task waits */
    bool blocked;        /* waits for device memory */
    bool lacked_memory;  /* has been blocked */
    bool overtaken;      /* has been blocked again, by later arrivals alone */
    bool alone;          /* has led a batch that failed */
};
