#include "gp/growing.h"

#include "base/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A new array has this part of its size to spare, so a copy is spread over as many appends. */
enum { SPARE_DIVISOR = 8 };

struct gp_growing {
    atomic_size_t users, used;
    size_t capacity;
    max_align_t items[];
};

void *gp_growing_extend(struct gp_growing **to, struct gp_growing *owner, const void *old, size_t bytes,
                        size_t more) {
    size_t expected = bytes, size = bytes + more, capacity = size + size / SPARE_DIVISOR;
    if (owner && size <= owner->capacity && atomic_compare_exchange_strong(&owner->used, &expected, size)) {
        atomic_fetch_add(&owner->users, 1);
        *to = owner;
        return owner->items;
    }
    struct gp_growing *growing = *to = on_huge_pages(malloc(sizeof *growing + capacity), size);
    if (!growing)
        return NULL;
    atomic_init(&growing->users, 1);
    atomic_init(&growing->used, size);
    growing->capacity = capacity;
    if (bytes > 0)
        memcpy(growing->items, old, bytes);
    return growing->items;
}

void gp_growing_release(struct gp_growing *growing) {
    if (growing && atomic_fetch_sub(&growing->users, 1) == 1)
        free(growing);
}
