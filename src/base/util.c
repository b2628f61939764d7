#include "base/util.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void *on_huge_pages(void *block, size_t bytes) {
    enum { HUGE_PAGE = 2 << 20, LARGE = 4 * HUGE_PAGE };
    size_t skipped = -(uintptr_t)block % HUGE_PAGE;
    if (block && bytes >= LARGE)
        madvise((char *)block + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

double *new_doubles(size_t count) {
    return on_huge_pages(calloc(max_size(count, 1), sizeof(double)), count * sizeof(double));
}

void *duplicate(const void *from, size_t bytes) {
    void *copy = on_huge_pages(malloc(max_size(bytes, 1)), bytes);
    return copy && bytes ? memcpy(copy, from, bytes) : copy;
}
