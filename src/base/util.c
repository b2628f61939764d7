#include "base/util.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double *new_doubles(size_t count) {
    return calloc(max_size(count, 1), sizeof(double));
}

void *duplicate(const void *from, size_t bytes) {
    void *copy = malloc(max_size(bytes, 1));
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}
