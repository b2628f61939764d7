/* Who holds the device. A task runs on its caller's thread, at once when the
 * device is free, and at each pause of its gp call offers the device to whichever task is due. Any thread.
 * lanes.h has the policy. */
#pragma once

#include "server/schedule/task.h"

struct scheduler;

/* `max_queue` bounds the tasks of each kind. */
struct scheduler *scheduler_open(struct gp_engine *engine, size_t max_queue, struct error *err);
void scheduler_close(struct scheduler *scheduler);

/* Takes a place in the queue, or refuses with ERROR_BUSY. Between these two the task may run any number of
 * times. */
bool task_begin(struct task *task, struct scheduler *scheduler, struct error *err);
void task_end(struct task *task);
bool task_run(struct task *task, struct error *err);
/* False, with ERROR_CANCELLED or the like, once the task's result is of no use. */
bool task_is_wanted(struct task *task, struct error *err);

/* Inside `work`: takes the waiting tasks with the same lane and `work` that `accept` picks, as a list through
 * `next`. If `work` succeeds it has done theirs too; otherwise all queue again. `accept` must not block. */
struct task *task_gather(struct task *task, bool (*accept)(void *context, const struct task *other),
                         void *context);

enum scheduler_state {
    SCHEDULER_SERVING,
    SCHEDULER_DRAINING,   /* stopping: work that has been accepted goes on */
    SCHEDULER_CANCELLING, /* stopping: all work is cancelled */
    SCHEDULER_FAULTED,
};

/* The state only advances. */
void scheduler_advance(struct scheduler *scheduler, enum scheduler_state state);
enum scheduler_state scheduler_state(struct scheduler *scheduler);
/* False, with the reason, unless it is serving. */
bool scheduler_is_serving(struct scheduler *scheduler, struct error *err);
/* Declares a fault if the holder has gone `seconds` without a pause. */
void scheduler_check_step(struct scheduler *scheduler, double seconds);

struct scheduler_counts {
    size_t tasks[TASK_KINDS]; /* begun and not ended */
    uint64_t merged, memory_waits;
    double device_seconds;
};

struct scheduler_counts scheduler_count(struct scheduler *scheduler);
