/* Turns by name, first come first served. Appends to one model take turns, so that within one daemon none has
 * its work thrown away by another. Any thread. */
#pragma once

#include "server/schedule/scheduler.h"

#include <pthread.h>

struct turn {
    const char *name;
    struct turn *next;
};

/* Start it as TURNS_EMPTY. */
struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct turn *first;
};

#define TURNS_EMPTY ((struct turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL})

/* Waits for those before it with the same name, as long as `task` is wanted. End the turn either way. */
bool turn_begin(struct turns *turns, struct turn *turn, struct task *task, struct error *err);
void turn_end(struct turns *turns, struct turn *turn);
