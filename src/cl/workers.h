/* Host work spread over the cores, while the device's holder keeps pausing as it does for device work. */
#pragma once

#include "cl/run.h"

/* Does items [first, last), on any thread. False means out of memory. */
typedef bool dev_host_task(void *context, size_t first, size_t last);

/* Does `count` independent items of roughly `seconds` each. Only the device's holder calls it. */
bool dev_spread(struct dev_run *run, size_t count, double seconds, dev_host_task *task, void *context);

/* Counts host work that the device's holder did itself towards its next pause. */
bool dev_account_seconds(struct dev_run *run, double seconds);
