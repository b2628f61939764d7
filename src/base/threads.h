/* The process's worker threads. They are made when they are needed, and end when they have long been idle. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

/* A deadline for sem_timedwait() and pthread_cond_timedwait(). */
struct timespec deadline_in(double seconds);

/* The cores that this process may use. */
size_t count_cores(void);
/* Those of them for which no worker has work. */
size_t count_idle_cores(void);

/* An offer to call `work` on several workers at once. */
struct thread_offer {
    void (*work)(void *context);
    void *context;

    /* The pool's own; start them as zeros. */
    size_t open, taken; /* calls that have not begun, and that have not returned */
    struct thread_offer *next;
};

/* Has up to `calls` workers take the offer. False means that there is no thread for even one. */
bool threads_offer(struct thread_offer *offer, size_t calls);
/* No more calls will begin. */
void threads_withdraw(struct thread_offer *offer);
/* Waits up to `seconds`, and says whether every call has returned. Only then may the offer be freed. */
bool threads_await(struct thread_offer *offer, double seconds);

/* Does items [first, last), on any thread. */
typedef void thread_task(void *context, size_t first, size_t last);

/* Does `count` independent items, `piece` at a time, here and on the idle cores. For work that takes well
 * under a second: it cannot pause or be cancelled, as dev_spread() can. */
void threads_share(size_t count, size_t piece, thread_task *task, void *context);
