/* Joint predictions treat the points as the likelihood treats the rows: in an order from coarse to fine, each
 * is conditioned on some earlier points, and on the sites around it. This finds those sets. */
#pragma once

#include "gp/solver/vecchia/state.h"

/* In its sets, the sites keep their numbers and the points follow on. */
struct vecchia_chain {
    const struct vecchia *vecchia;
    size_t most_sites;
    double *places;           /* of the points */
    struct vecchia_plan plan; /* of the points alone */

    /* As of vecchia_chain_find(): room for a set for each target of each block. Unused ones have no rows. */
    size_t first_block, size;
    int32_t *sets;
};

enum { VECCHIA_CHAIN_BLOCKS = 512 };

/* `table` has the points' features, as the training table has. Clear the chain whether or not this succeeds.
 */
bool vecchia_chain_plan(struct vecchia_chain *chain, const struct vecchia *vecchia, struct dev_run *run,
                        const double *table, size_t m);
/* Finds the sets of up to VECCHIA_CHAIN_BLOCKS blocks of the plan, and returns how many places they fill. */
size_t vecchia_chain_find(struct vecchia_chain *chain, struct dev_run *run, size_t first_block);
void vecchia_chain_clear(struct vecchia_chain *chain);

static inline int32_t *vecchia_chain_set(const struct vecchia_chain *chain, size_t index) {
    return chain->sets + index * (VECCHIA_SET_HEAD + chain->size);
}
