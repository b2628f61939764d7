/* Host memory across all the requests and jobs in flight. Any thread. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

struct budget {
    size_t limit; /* --request-memory */
    atomic_size_t used;
};

/* One request's share. */
struct claim {
    struct budget *budget;
    size_t bytes;
};

/* Fails with ERROR_TOO_LARGE when the claim could never be that large, and with ERROR_BUSY when it cannot be
 * now. Large claims leave a part of the budget free, so that they cannot lock small requests out. */
bool claim_grow(struct claim *claim, size_t bytes, struct error *err);
/* The same answer, without taking anything. */
bool claim_could_grow(const struct claim *claim, size_t bytes, struct error *err);
/* Gives back all but `bytes`. */
void claim_shrink(struct claim *claim, size_t bytes);
