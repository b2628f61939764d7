#include "gp/parallel.h"

#include "base/threads.h"
#include "base/util.h"
#include "cl/workers.h"

#include <math.h>
#include <stdatomic.h>

/* Past this many rows, one part keeps the device busy. */
enum { MOST_ROWS = 2048 };
/* What a part may hold on the device: a few triangles, padded to whole tiles, with room to spare. */
enum { PADDING_ROWS = 512, BYTES_A_PAIR = 32 };

struct parts {
    struct gp_call *call;
    gp_task *task;
    void *context;
    struct dev_run caller; /* as it was, for its pause */
    _Atomic(const char *) stage;
    atomic_size_t evaluations;
};

struct part {
    struct parts *parts;
    struct gp_call call;
    size_t counted; /* of its evaluations */
};

static bool report_part(void *context) {
    struct part *part = context;
    const struct gp_progress *progress = &part->call.progress;
    if (progress->stage)
        part->parts->stage = progress->stage;
    if (progress->evaluations > part->counted)
        part->parts->evaluations += progress->evaluations - part->counted;
    part->counted = progress->evaluations;
    return true;
}

static void take_progress(struct parts *parts) {
    parts->call->progress.stage = parts->stage;
    parts->call->progress.evaluations = parts->evaluations;
}

static bool pause_caller(void *context) {
    struct parts *parts = context;
    take_progress(parts);
    return !parts->caller.pause || parts->caller.pause(parts->caller.context);
}

static void do_part(struct dev_run *run, void *context, size_t index) {
    struct parts *parts = context;
    struct part part = {parts, {parts->call->engine, *run, {.best_likelihood = NAN}}, 0};
    part.call.run.pause = report_part;
    part.call.run.context = &part;
    parts->task(&part.call, parts->context, index);
    dev_wait(&part.call.run);
    report_part(&part);
    run->error = part.call.run.error;
}

bool gp_parallel(struct gp_call *call, size_t count, size_t rows, gp_task *task, void *context) {
    struct dev_run *run = &call->run;
    size_t side = min_size(rows, MOST_ROWS) + PADDING_ROWS;
    size_t most = rows > MOST_ROWS ? 1 : dev_describe(run->device)->memory / (BYTES_A_PAIR * side * side);
    most = min_size(most, count);
    if (most <= 1 || run->shared || count_cores() == 1) {
        for (size_t i = 0; i < count && dev_ok(run); i++)
            task(call, context, i);
        return dev_ok(run);
    }
    struct parts parts = {call, task, context, *run, call->progress.stage, call->progress.evaluations};
    run->pause = pause_caller;
    run->context = &parts;
    dev_parallel(run, count, min_size(most, count_cores()), do_part, &parts);
    run->pause = parts.caller.pause;
    run->context = parts.caller.context;
    take_progress(&parts);
    return dev_ok(run);
}
