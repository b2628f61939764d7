/* Waiting threads wake this often to see whether their work is still wanted. */
#pragma once

#include <time.h>

#define WAIT_TICK_SECONDS 0.05

/* A deadline for sem_timedwait() and pthread_cond_timedwait(). */
static inline struct timespec deadline_in(double seconds) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long long nanoseconds = now.tv_nsec + (long long)(seconds * 1e9);
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}
