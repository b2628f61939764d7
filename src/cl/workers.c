#include "cl/workers.h"

#include "base/threads.h"
#include "base/util.h"
#include "cl/internal.h"

/* A piece takes a few times as long as waking a worker. The holder takes part in work whose pieces are
 * shorter than the time between its pauses. */
static const double PIECE_SECONDS = 1e-4, PAUSE_SECONDS = 5e-3, LONGEST_OWN_PIECE = PAUSE_SECONDS / 4;

/* A pause among parallel tasks lets the device run dry, so those are further apart. */
static const double PARALLEL_PAUSE_SECONDS = 0.018;

struct work {
    dev_host_task *task;
    void *context;
    size_t count, piece;
    atomic_size_t next;
    atomic_bool stopped;
};

static bool do_piece(struct work *work) {
    size_t first = atomic_fetch_add(&work->next, work->piece);
    if (first >= work->count || work->stopped)
        return false;
    if (!work->task(work->context, first, min_size(first + work->piece, work->count)))
        work->stopped = true;
    return true;
}

static void do_pieces(void *work) {
    while (do_piece(work)) {
    }
}

bool dev_account_seconds(struct dev_run *run, double seconds) {
    return dev_account(run, seconds * run->device->info.flops);
}

static size_t workers_for(const struct dev_run *run, size_t pieces, bool takes_part) {
    if (run->shared)
        return min_size(pieces - 1, count_idle_cores());
    return min_size(pieces, count_cores()) - takes_part;
}

bool dev_spread(struct dev_run *run, size_t count, double seconds, dev_host_task *task, void *context) {
    if (run->shared) /* It gives up its turn. */
        dev_wait(run);
    if (!dev_ok(run))
        return false;
    struct work work = {task, context, count, (size_t)(PIECE_SECONDS / seconds) + 1, 0, false};
    struct thread_offer offer = {.work = do_pieces, .context = &work};
    bool takes_part = run->shared || seconds < LONGEST_OWN_PIECE;
    bool helped = (double)count * seconds > 2 * PIECE_SECONDS &&
                  threads_offer(&offer, workers_for(run, divide_up(count, work.piece), takes_part));
    if (takes_part || !helped) {
        while (do_piece(&work) && dev_account_seconds(run, (double)min_size(work.piece, count) * seconds)) {
        }
        if (helped)
            threads_withdraw(&offer);
    }
    for (; helped; dev_account(run, dev_step_flops(run->device))) {
        if (!dev_ok(run))
            work.stopped = true;
        if (threads_await(&offer, PAUSE_SECONDS))
            break;
    }
    return dev_account(run, 0) && (!work.stopped || fail_memory(&run->error));
}

struct aside {
    void (*work)(void *context);
    void *context;
};

static bool do_aside(void *context, size_t first, size_t last) {
    const struct aside *aside = context;
    if (first < last)
        aside->work(aside->context);
    return true;
}

bool dev_aside(struct dev_run *run, void (*work)(void *context), void *context) {
    return dev_spread(run, 1, PAUSE_SECONDS, do_aside, &(struct aside){work, context});
}

/* Tasks that run at once. */
struct tasks {
    struct dev_device *device;
    dev_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    struct dev_sharing sharing;
    struct error error; /* of the task `sharing.failed`; guarded by the sharing's lock */
};

static void stop_after(struct tasks *tasks, size_t rank, const struct error *error) {
    pthread_mutex_lock(&tasks->sharing.lock);
    if (rank < tasks->sharing.failed) {
        tasks->sharing.failed = rank;
        tasks->error = *error;
    }
    pthread_mutex_unlock(&tasks->sharing.lock);
}

static void do_tasks(void *context) {
    struct tasks *tasks = context;
    for (size_t i; (i = atomic_fetch_add(&tasks->next, 1)) < tasks->count && i + 1 < tasks->sharing.failed;) {
        struct dev_run own = {.device = tasks->device, .shared = &tasks->sharing, .rank = i + 1};
        tasks->task(&own, tasks->context, i);
        if (!dev_wait(&own))
            stop_after(tasks, own.rank, &own.error);
    }
}

/* The holder pauses while no task has a turn. */
static void oversee(struct dev_run *run, struct tasks *tasks, struct thread_offer *offer) {
    while (!threads_await(offer, PARALLEL_PAUSE_SECONDS)) {
        if (!run->pause || !dev_ok(run))
            continue;
        turns_suspend(&tasks->sharing);
        if (!dev_account(run, dev_step_flops(run->device)))
            stop_after(tasks, 0, &run->error);
        turns_resume(&tasks->sharing);
    }
}

bool dev_parallel(struct dev_run *run, size_t count, size_t threads, dev_task *task, void *context) {
    struct tasks tasks = {.device = run->device,
                          .task = task,
                          .context = context,
                          .count = count,
                          .sharing = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .freed = PTHREAD_COND_INITIALIZER,
                                      .ended = PTHREAD_COND_INITIALIZER,
                                      .failed = SIZE_MAX}};
    struct thread_offer offer = {.work = do_tasks, .context = &tasks};
    if (!dev_wait(run) || !(threads_offer(&offer, threads) || fail_memory(&run->error)))
        return false;
    oversee(run, &tasks, &offer);
    run->error = tasks.error;
    return dev_account(run, 0);
}
