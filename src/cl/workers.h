/* Host work spread over the cores, while the device's holder keeps pausing as it does for device work. */
#pragma once

#include "cl/run.h"

/* Does items [first, last), on any thread. False means out of memory. */
typedef bool dev_host_task(void *context, size_t first, size_t last);

/* Does `count` independent items of roughly `seconds` each. Only the device's holder calls it. */
bool dev_spread(struct dev_run *run, size_t count, double seconds, dev_host_task *task, void *context);

/* Does one thing that may take long, such as a compilation, on another thread. */
bool dev_aside(struct dev_run *run, void (*work)(void *context), void *context);

/* Does one task with a run of its own, on any thread. Its errors stick to that run. */
typedef void dev_task(struct dev_run *own, void *context, size_t index);

/* Does `count` tasks, which share nothing that they change, on so many `threads`. They take turns at the
 * device: each has one from its first command until it next waits. The run gets the error of the earliest
 * that fails, and later ones are then cancelled or left out. A task does not call this. */
bool dev_parallel(struct dev_run *run, size_t count, size_t threads, dev_task *task, void *context);

/* Counts host work that the device's holder did itself towards its next pause. */
bool dev_account_seconds(struct dev_run *run, double seconds);

/* The same in a loop whose items, of `seconds` each, may be quicker than reading the clock. `run` may be
 * NULL. */
static inline bool dev_account_item(struct dev_run *run, size_t item, double seconds) {
    enum { STRIDE = 64 };
    static const double LONG = 1e-5;
    if (!run || (seconds < LONG && item % STRIDE != 0))
        return true;
    return dev_account_seconds(run, seconds < LONG ? STRIDE * seconds : seconds);
}
