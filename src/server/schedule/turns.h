/* An append waits until the changes to its model that were accepted before it have ended, on any daemon. So
 * none has its work thrown away, and none is starved. Any thread. */
#pragma once

#include "server/schedule/scheduler.h"
#include "store/order.h"

#include <pthread.h>

struct turn {
    const struct ticket *ticket;
    struct turn *next;
};

/* Those that wait or run in this daemon. Start it as TURNS_EMPTY. */
struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct turn *first;
};

#define TURNS_EMPTY ((struct turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL})

/* Waits as long as `task` is wanted and the ticket is valid. Either way, release the ticket and then end the
 * turn. */
bool turn_begin(struct turns *turns, struct turn *turn, struct task *task, struct error *err);
void turn_end(struct turns *turns, struct turn *turn);
