#include "cl/workers.h"

#include "base/util.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum { MAX_WORKERS = 64, PAUSE_NANOSECONDS = 5000000, SECOND = 1000000000 };

/* Several times what it costs to start a thread. */
static const double PIECE_SECONDS = 5e-4;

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

static void *do_pieces(void *work) {
    while (do_piece(work)) {
    }
    return NULL;
}

static size_t count_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

static bool join_soon(pthread_t worker) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (until.tv_nsec + PAUSE_NANOSECONDS) / SECOND;
    until.tv_nsec = (until.tv_nsec + PAUSE_NANOSECONDS) % SECOND;
    return pthread_timedjoin_np(worker, NULL, &until) == 0;
}

bool dev_account_seconds(struct dev_run *run, double seconds) {
    return dev_account(run, seconds * dev_describe(run->device)->flops);
}

bool dev_spread(struct dev_run *run, size_t count, double seconds, dev_host_task *task, void *context) {
    if (!dev_ok(run))
        return false;
    struct work work = {task, context, count, (size_t)(PIECE_SECONDS / seconds) + 1, 0, false};
    pthread_t workers[MAX_WORKERS];
    size_t wanted = 0, started = 0;
    if (count * seconds > 2 * PIECE_SECONDS)
        wanted = min_size(min_size(count_cores(), MAX_WORKERS), divide_up(count, work.piece));
    while (started < wanted && pthread_create(&workers[started], NULL, do_pieces, &work) == 0)
        started++;
    for (size_t i = 0; i < started; i++) {
        while (!join_soon(workers[i])) {
            if (!dev_account(run, dev_step_flops(run->device)))
                work.stopped = true;
        }
    }
    if (started > 0) /* The last wait, which ended early. */
        dev_account_seconds(run, 0.5 * PAUSE_NANOSECONDS / SECOND);
    /* What is left is too small for a thread, or no thread was to be had. */
    while (dev_ok(run) && do_piece(&work))
        dev_account_seconds(run, min_size(work.piece, count) * seconds);
    return dev_ok(run) && (!work.stopped || fail_memory(&run->error));
}
