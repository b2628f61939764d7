/* Which rows are conditioned on which.
 *
 * The rows are ordered from coarse to fine, each level of the tree four times as dense as the one before. A
 * few adjacent rows of one level, the targets, share a set of neighbours: the earlier rows that are nearest
 * to any of them. Each target is conditioned on those and on the targets before it, so one factorisation
 * gives all their conditionals. */
#pragma once

#include "gp/solver/vecchia/context.h"
#include "gp/solver/vecchia/tree.h"

struct vecchia_plan {
    size_t count;         /* of sets */
    size_t size, targets; /* the most rows in a set, and the most targets */
    int32_t *sets;        /* count x (VECCHIA_SET_HEAD + size) */
    double *weights;      /* how many sets each stands for */
};

/* With `sample` above 0, only about that many targets: all of the coarse levels', and an even sample of the
 * fine levels'. `plan` can be cleared whether or not this succeeds. For the device's holder. */
bool vecchia_plan_make(struct vecchia_plan *plan, struct dev_run *run, const struct vecchia_tree *tree,
                       size_t neighbors, size_t sample);
/* Frees the arrays, and keeps the sizes. */
void vecchia_plan_clear(struct vecchia_plan *plan);
