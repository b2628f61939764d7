#include "base/threads.h"

#include "base/util.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { NANOSECONDS = 1000000000 };

static const double IDLE_SECONDS = 2;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t offered, finished;
    struct thread_offer *offers; /* that have open calls */
    size_t open;                 /* calls, in all of those */
    size_t idle, busy;           /* workers */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .offered = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

struct timespec deadline_in(double seconds) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long nanoseconds = now.tv_nsec + (long long)(seconds * NANOSECONDS);
    return (struct timespec){now.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

size_t count_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

size_t count_idle_cores(void) {
    size_t cores = count_cores();
    pthread_mutex_lock(&pool.lock);
    size_t working = pool.busy + pool.open;
    pthread_mutex_unlock(&pool.lock);
    return cores - min_size(cores, working);
}

/* With the lock held, like the next. */
static void close_calls(struct thread_offer *offer, size_t calls) {
    pool.open -= calls;
    offer->open -= calls;
    for (struct thread_offer **link = &pool.offers; *link && offer->open == 0; link = &(*link)->next) {
        if (*link == offer) {
            *link = offer->next;
            break;
        }
    }
}

static struct thread_offer *await_offer(void) {
    struct timespec deadline = deadline_in(IDLE_SECONDS);
    while (!pool.offers && pthread_cond_timedwait(&pool.offered, &pool.lock, &deadline) != ETIMEDOUT) {
    }
    pool.idle--;
    return pool.offers;
}

static void *take_offers(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (struct thread_offer *offer; (offer = await_offer()); pool.idle++) {
        close_calls(offer, 1);
        offer->taken++;
        pool.busy++;
        pthread_mutex_unlock(&pool.lock);
        offer->work(offer->context);
        pthread_mutex_lock(&pool.lock);
        pool.busy--;
        if (--offer->taken == 0)
            pthread_cond_broadcast(&pool.finished);
    }
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

bool threads_offer(struct thread_offer *offer, size_t calls) {
    pthread_mutex_lock(&pool.lock);
    for (pthread_t worker;
         pool.idle < pool.open + calls && pthread_create(&worker, NULL, take_offers, NULL) == 0; pool.idle++)
        pthread_detach(worker);
    calls = offer->open = min_size(calls, pool.idle - pool.open);
    if (calls > 0) {
        pool.open += calls;
        offer->next = pool.offers;
        pool.offers = offer;
    }
    bool all = calls == pool.idle;
    pthread_mutex_unlock(&pool.lock);
    if (all)
        pthread_cond_broadcast(&pool.offered);
    for (size_t i = 0; !all && i < calls; i++)
        pthread_cond_signal(&pool.offered);
    return calls > 0;
}

void threads_withdraw(struct thread_offer *offer) {
    pthread_mutex_lock(&pool.lock);
    close_calls(offer, offer->open);
    pthread_mutex_unlock(&pool.lock);
}

bool threads_await(struct thread_offer *offer, double seconds) {
    struct timespec deadline = deadline_in(seconds);
    pthread_mutex_lock(&pool.lock);
    while (offer->open + offer->taken > 0 &&
           pthread_cond_timedwait(&pool.finished, &pool.lock, &deadline) != ETIMEDOUT) {
    }
    bool done = offer->open + offer->taken == 0;
    pthread_mutex_unlock(&pool.lock);
    return done;
}

struct sharing {
    thread_task *task;
    void *context;
    size_t count, piece;
    atomic_size_t next;
};

static void do_pieces(void *context) {
    struct sharing *s = context;
    for (size_t first; (first = atomic_fetch_add(&s->next, s->piece)) < s->count;)
        s->task(s->context, first, min_size(first + s->piece, s->count));
}

void threads_share(size_t count, size_t piece, thread_task *task, void *context) {
    struct sharing sharing = {task, context, count, piece, 0};
    struct thread_offer offer = {.work = do_pieces, .context = &sharing};
    size_t threads = count > piece ? min_size(divide_up(count, piece), count_idle_cores()) : 1;
    bool helped = threads > 1 && threads_offer(&offer, threads - 1);
    do_pieces(&sharing);
    if (helped)
        threads_withdraw(&offer);
    while (helped && !threads_await(&offer, IDLE_SECONDS)) {
    }
}
