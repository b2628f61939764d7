/* Rising order of doubles, none of which is NaN. */
#pragma once

#include <stdlib.h>

/* As qsort() takes it. */
static inline int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static inline void sort_doubles(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
}

struct keyed {
    double key;
    size_t index;
};

static inline int compare_keyed(const void *left, const void *right) {
    const struct keyed *a = left, *b = right;
    int order = compare_doubles(&a->key, &b->key);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* By key, and ties by index. */
static inline void sort_keyed(struct keyed *items, size_t count) {
    qsort(items, count, sizeof *items, compare_keyed);
}
