/* A k-d tree, and the search for near rows in it.
 *
 * The tree is implicit: the node of height h at position p, a multiple of 2^h, holds the positions from p to
 * p + 2^h, split in the middle across its longest side. So the positions that are multiples of 2^h are a
 * sample spread evenly through the data, one from a corner of each such node, and finer samples contain
 * coarser ones. That is the coarse-to-fine ordering that max-min gives, and one tree serves every level. */
#pragma once

#include "cl/run.h"
#include "gp/solver/vecchia/space.h"

#include <stdatomic.h>

enum { VECCHIA_LEAF_HEIGHT = 4, VECCHIA_MAX_PROBES = 32 };

struct vecchia_tree {
    size_t count, dimensions;
    unsigned height;
    double *points;        /* at each position, the coordinates and then the row's number */
    double *boxes;         /* low and high corners of the nodes, down to the leaves' height */
    atomic_size_t *owners; /* of those two */
};

/* Of `count` rows that start with their features and lie `stride` apart. The order of the rows matters only
 * among those at one place. `tree` can be cleared whether or not this succeeds. For the device's holder. */
bool vecchia_tree_build(struct vecchia_tree *tree, struct dev_run *run, const struct vecchia_space *space,
                        const double *rows, size_t stride, size_t count);
/* Another owner of a finished tree, to be cleared too. */
struct vecchia_tree vecchia_tree_share(const struct vecchia_tree *tree);
void vecchia_tree_clear(struct vecchia_tree *tree);

static inline const double *vecchia_tree_point(const struct vecchia_tree *tree, size_t position) {
    return tree->points + position * (tree->dimensions + 1);
}

static inline int32_t vecchia_tree_row(const struct vecchia_tree *tree, size_t position) {
    return (int32_t)vecchia_tree_point(tree, position)[tree->dimensions];
}

static inline double *vecchia_tree_box(const struct vecchia_tree *tree, size_t position, unsigned height) {
    size_t node = (((size_t)1 << tree->height) + position) >> height;
    return tree->boxes + node * 2 * tree->dimensions;
}

/* Stretches `box`, a low and a high corner, to `count` points that lie `stride` apart. */
void vecchia_bound(double *box, size_t dimensions, const double *points, size_t stride, size_t count);

/* Puts at `rank` the record that belongs there when distinct records of `width` numbers are sorted by the
 * number at `key` and then by all, with the smaller ones before it. */
void vecchia_select(double *records, size_t width, size_t key, size_t count, size_t rank);

/* The candidates are the positions that are multiples of 2^level: those that are also multiples of
 * 2^coarse_level if `coarse` is set, and of the others those below `before`. */
struct vecchia_query {
    const double *probes; /* dimensions x probe_count; a row is as far as its nearest probe */
    size_t probe_count;
    size_t wanted;
    unsigned level, coarse_level;
    bool coarse;
    size_t before;
};

struct vecchia_searcher;

/* One for each thread, for queries that want up to `most` rows; free() it. NULL means out of memory. */
struct vecchia_searcher *vecchia_searcher_new(const struct vecchia_tree *tree, size_t most);

/* Writes the positions of the nearest candidates and returns how many. If `reach` is not NULL it gets the
 * squared distance that they lie within, infinite when the candidates ran out. The nearest leaves are
 * visited first, and only a bounded number: in a few dimensions the answer is exact, and in many, where an
 * exact one would take a pass over all rows, it has most of the nearest. */
size_t vecchia_search(struct vecchia_searcher *searcher, const struct vecchia_query *query,
                      int32_t *positions, double *reach);
