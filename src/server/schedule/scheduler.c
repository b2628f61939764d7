/* A task's semaphore is posted exactly once each time another thread makes it TASK_HOLDING or
 * TASK_DONE, after the lock is dropped, so that the woken thread never runs into the lock. */
#include "server/schedule/scheduler.h"

#include "base/util.h"
#include "server/schedule/lanes.h"
#include "server/schedule/waiting.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct scheduler {
    struct gp_engine *engine;
    size_t max_queue;
    _Atomic enum scheduler_state state;

    pthread_mutex_t lock; /* guards the rest */
    struct lanes lanes;
    struct task *holder;
    double held_since;
    uint64_t tickets;
    struct scheduler_counts counts;
    struct error fault; /* constant once the state is SCHEDULER_FAULTED */
};

struct scheduler *scheduler_open(struct gp_engine *engine, size_t max_queue, struct error *err) {
    struct scheduler *scheduler = calloc(1, sizeof *scheduler);
    if (!scheduler) {
        (void)fail_memory(err);
        return NULL;
    }
    scheduler->engine = engine;
    scheduler->max_queue = max_queue;
    pthread_mutex_init(&scheduler->lock, NULL);
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler) {
    if (scheduler)
        pthread_mutex_destroy(&scheduler->lock);
    free(scheduler);
}

enum scheduler_state scheduler_state(struct scheduler *scheduler) {
    return scheduler->state;
}

void scheduler_advance(struct scheduler *scheduler, enum scheduler_state state) {
    pthread_mutex_lock(&scheduler->lock);
    if (scheduler->state < state)
        scheduler->state = state;
    pthread_mutex_unlock(&scheduler->lock);
}

static void declare_fault(struct scheduler *scheduler, const char *reason) {
    pthread_mutex_lock(&scheduler->lock);
    if (scheduler->state != SCHEDULER_FAULTED)
        error_set(&scheduler->fault, ERROR_DEVICE, "device_fault", NULL,
                  "the device has failed, and the daemon is exiting: %s", reason);
    scheduler->state = SCHEDULER_FAULTED;
    pthread_mutex_unlock(&scheduler->lock);
}

static bool is_before(struct scheduler *scheduler, enum scheduler_state limit, struct error *err) {
    enum scheduler_state state = scheduler->state;
    if (state == SCHEDULER_FAULTED)
        *err = scheduler->fault;
    else if (state >= limit)
        error_set(err, ERROR_BUSY, "stopping", NULL, "the daemon is stopping");
    return state < limit;
}

bool scheduler_is_serving(struct scheduler *scheduler, struct error *err) {
    return is_before(scheduler, SCHEDULER_DRAINING, err);
}

void scheduler_check_step(struct scheduler *scheduler, double seconds) {
    pthread_mutex_lock(&scheduler->lock);
    bool overdue = scheduler->holder && clock_seconds() - scheduler->held_since > seconds;
    pthread_mutex_unlock(&scheduler->lock);
    if (overdue)
        declare_fault(scheduler, "one step of its work has outlasted --step-timeout");
}

struct scheduler_counts scheduler_count(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    struct scheduler_counts counts = scheduler->counts;
    pthread_mutex_unlock(&scheduler->lock);
    return counts;
}

bool task_begin(struct task *task, struct scheduler *scheduler, struct error *err) {
    pthread_mutex_lock(&scheduler->lock);
    bool has_room = scheduler->counts.tasks[task->kind] < scheduler->max_queue;
    scheduler->counts.tasks[task->kind] += has_room;
    task->ticket = scheduler->tickets++;
    pthread_mutex_unlock(&scheduler->lock);
    if (!has_room)
        return fail(err, ERROR_BUSY, "queue_full", NULL,
                    "%zu %s are running or waiting, the most that --max-queue allows; try again shortly",
                    scheduler->max_queue, task->kind == TASK_FIT ? "fits" : "predictions");
    task->scheduler = scheduler;
    sem_init(&task->woken, 0, 0);
    return true;
}

void task_end(struct task *task) {
    struct scheduler *scheduler = task->scheduler;
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->counts.tasks[task->kind]--;
    pthread_mutex_unlock(&scheduler->lock);
    sem_destroy(&task->woken);
    task->scheduler = NULL;
}

static bool report(struct task *task, const struct gp_progress *progress, struct error *err) {
    if (!is_before(task->scheduler, SCHEDULER_CANCELLING, err))
        return false;
    return !task->watcher.still_wanted || task->watcher.still_wanted(task->watcher.context, progress) ||
           fail(err, ERROR_CANCELLED, "cancelled", NULL, "the work was cancelled");
}

bool task_is_wanted(struct task *task, struct error *err) {
    return report(task, NULL, err);
}

/* Gives a free device to the task that is due, and drops the lock. True when that task is `self`. */
static bool unlock_and_dispatch(struct scheduler *scheduler, const struct task *self) {
    struct task *due = scheduler->holder ? NULL : lanes_take(&scheduler->lanes);
    if (due) {
        due->state = TASK_HOLDING;
        scheduler->holder = due;
        scheduler->held_since = clock_seconds();
    }
    pthread_mutex_unlock(&scheduler->lock);
    if (due && due != self)
        sem_post(&due->woken);
    return due == self;
}

static void enqueue(struct scheduler *scheduler, struct task *task) {
    task->state = TASK_WAITING;
    lanes_add(&scheduler->lanes, task);
}

static void lock_and_release_device(struct scheduler *scheduler, struct task *task) {
    pthread_mutex_lock(&scheduler->lock);
    double seconds = clock_seconds() - scheduler->held_since;
    lanes_charge(&scheduler->lanes, task, seconds);
    scheduler->counts.device_seconds += seconds;
    scheduler->holder = NULL;
}

static bool leave_queue(struct task *task) {
    struct scheduler *scheduler = task->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    bool leaves = task->state == TASK_WAITING;
    if (leaves)
        lanes_remove(&scheduler->lanes, task);
    unlock_and_dispatch(scheduler, NULL);
    return leaves;
}

/* Until the task holds the device or another has done its work. A paused one needs the device even to unwind.
 */
static bool await_turn(struct task *task, bool may_leave, struct error *err) {
    for (;;) {
        struct timespec deadline = deadline_in(WAIT_TICK_SECONDS);
        if (sem_timedwait(&task->woken, &deadline) == 0)
            return true;
        if (may_leave && !task_is_wanted(task, err) && leave_queue(task))
            return false;
    }
}

struct attempt {
    struct task *task;
    struct gp_call call;
    struct error reason; /* why the pause cancelled it */
};

static bool pause_attempt(void *context) {
    struct attempt *attempt = context;
    struct task *task = attempt->task;
    struct scheduler *scheduler = task->scheduler;
    if (!report(task, &attempt->call.progress, &attempt->reason))
        return false;
    lock_and_release_device(scheduler, task);
    lanes_pause(task);
    enqueue(scheduler, task);
    if (!unlock_and_dispatch(scheduler, task))
        await_turn(task, false, NULL);
    return is_before(scheduler, SCHEDULER_CANCELLING, &attempt->reason);
}

static bool attempt_work(struct task *task, struct error *err) {
    struct attempt attempt = {.task = task};
    attempt.call = gp_call_begin(task->scheduler->engine, pause_attempt, &attempt);
    if (!report(task, &attempt.call.progress, err))
        return false;
    if (task->work(task, &attempt.call)) {
        report(task, &attempt.call.progress, &attempt.reason); /* The result stands, whatever it says. */
        return true;
    }
    if (attempt.call.run.error.kind == ERROR_DEVICE)
        declare_fault(task->scheduler, attempt.call.run.error.message);
    *err = attempt.reason.kind ? attempt.reason : attempt.call.run.error;
    return false;
}

struct task *task_gather(struct task *task, bool (*accept)(void *context, const struct task *other),
                         void *context) {
    struct scheduler *scheduler = task->scheduler;
    struct task **last = &task->merged;
    if (task->alone)
        return NULL;
    pthread_mutex_lock(&scheduler->lock);
    for (struct task *other = scheduler->lanes.waiting, *next; other; other = next) {
        next = other->next;
        bool alike =
            !other->paused && !other->alone && other->lane == task->lane && other->work == task->work;
        if (!alike || !accept(context, other))
            continue;
        lanes_remove(&scheduler->lanes, other);
        other->state = TASK_MERGED;
        *last = other;
        last = &other->next;
    }
    *last = NULL;
    pthread_mutex_unlock(&scheduler->lock);
    return task->merged;
}

/* Returns those that are to be woken. */
static struct task *release_merged(struct scheduler *scheduler, struct task *task, bool done) {
    struct task *first = task->merged;
    task->merged = NULL;
    for (struct task *member = first, *next; member; member = next) {
        next = member->next;
        scheduler->counts.merged += done;
        if (done)
            member->state = TASK_DONE;
        else
            enqueue(scheduler, member);
    }
    return done ? first : NULL;
}

/* Passes the device on. True when the task has queued again: to wait for memory, or to try alone, since a
 * batch can fail for one member's sake. */
static bool end_attempt(struct task *task, bool ok, bool lacks_memory) {
    struct scheduler *scheduler = task->scheduler;
    lock_and_release_device(scheduler, task);
    bool batch_failed = !ok && task->merged;
    task->alone |= batch_failed;
    struct task *done = release_merged(scheduler, task, ok);
    bool waits = lanes_end_attempt(&scheduler->lanes, task, lacks_memory);
    if (waits || batch_failed) {
        lanes_assign(task);
        enqueue(scheduler, task);
    }
    scheduler->counts.memory_waits += waits;
    unlock_and_dispatch(scheduler, NULL);
    for (struct task *next; done; done = next) {
        next = done->next;
        sem_post(&done->woken);
    }
    return waits || batch_failed;
}

bool task_run(struct task *task, struct error *err) {
    struct scheduler *scheduler = task->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    lanes_assign(task);
    enqueue(scheduler, task);
    bool holding = unlock_and_dispatch(scheduler, task);
    for (; holding || await_turn(task, true, err); holding = false) {
        if (task->state == TASK_DONE)
            return true;
        bool ok = attempt_work(task, err);
        if (!end_attempt(task, ok, !ok && err->kind == ERROR_BUSY))
            return ok;
    }
    return false;
}
