/* Small things that every layer needs. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}

static inline size_t round_up(size_t count, size_t unit) {
    return divide_up(count, unit) * unit;
}

/* Seconds on the monotonic clock. */
double clock_seconds(void);

/* The machine's bytes of memory, or the least of this process's cgroup limits. */
size_t host_memory(void);

/* Returns `block`, which may be NULL. If it is large, its pages are to be huge ones: faulting in small pages
 * takes several times as long as filling them. */
void *on_huge_pages(void *block, size_t bytes);

/* `count` zeros from the heap. NULL means out of memory, also when `count` is 0. */
double *new_doubles(size_t count);

/* A heap copy of `bytes` bytes. NULL means out of memory, also when `bytes` is 0. */
void *duplicate(const void *from, size_t bytes);
