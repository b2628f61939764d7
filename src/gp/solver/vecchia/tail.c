/* Appends that do not redo all rows. The latest appended rows, the tail, stay out of the tree: they come last
 * in the order, each with a set of its own, and join the sets of predictions that reach them. Where the tail
 * starts depends only on the model, so one that is rebuilt has the same sets. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The tail joins the tree when it is this long. A model of fewer rows is redone too quickly to need one. */
enum { TAIL_ROWS = 256, LEAST_TREE_ROWS = 16384 };

size_t vecchia_tail_rows(size_t n, size_t appended) {
    size_t tail = appended % TAIL_ROWS;
    return n >= LEAST_TREE_ROWS + tail ? tail : 0;
}

static double distance_between(const double *place, const double *probes, size_t probe_count,
                               size_t dimensions) {
    double least = INFINITY;
    for (size_t i = 0; i < probe_count; i++) {
        double sum = 0;
        for (size_t axis = 0; axis < dimensions; axis++)
            sum += (probes[axis * probe_count + i] - place[axis]) *
                   (probes[axis * probe_count + i] - place[axis]);
        least = fmin(least, sum);
    }
    return least;
}

size_t vecchia_tail_within(const struct vecchia *vecchia, const double *probes, size_t probe_count,
                           double reach, int32_t *rows) {
    size_t dimensions = vecchia->space.dimensions, found = 0;
    for (size_t i = 0; i < vecchia->tail; i++) {
        if (distance_between(vecchia->tail_places + i * dimensions, probes, probe_count, dimensions) <= reach)
            rows[found++] = (int32_t)(vecchia->sites->tree.count + i);
    }
    return found;
}

/* The nearest of the tree's rows and of the tail's earlier ones. `finds` has room for a distance and a row of
 * each. */
static void find_set(const struct vecchia *vecchia, struct vecchia_searcher *searcher, size_t index,
                     double *finds, int32_t *set) {
    const struct vecchia_tree *tree = &vecchia->tree;
    size_t dimensions = tree->dimensions, wanted = vecchia->system->neighbors;
    const double *place = vecchia->tail_places + index * dimensions;
    struct vecchia_query query = {.probes = place, .probe_count = 1, .wanted = wanted, .coarse = true};
    int32_t *rows = set + VECCHIA_SET_HEAD;
    size_t found = vecchia_search(searcher, &query, rows, NULL);
    for (size_t i = 0; i < found + index; i++) {
        const double *other = i < found ? vecchia_tree_point(tree, (size_t)rows[i])
                                        : vecchia->tail_places + (i - found) * dimensions;
        finds[2 * i] = distance_between(other, place, 1, dimensions);
        finds[2 * i + 1] = i < found ? other[dimensions] : (double)(tree->count + i - found);
    }
    if (index > 0)
        vecchia_select(finds, 2, 0, found + index, found);
    for (size_t i = 0; i < found; i++)
        rows[i] = (int32_t)finds[2 * i + 1];
    rows[found] = (int32_t)(tree->count + index);
    set[VECCHIA_SET_NEIGHBORS] = (int32_t)found;
    set[VECCHIA_SET_ROWS] = (int32_t)found + 1;
}

/* The first `bytes` of `old`, and then `more`. */
static struct dev_buffer *extend_buffer(struct dev_run *run, struct dev_buffer *old, size_t bytes,
                                        const void *more, size_t more_bytes, bool in_place) {
    struct dev_buffer *buffer = vecchia_grow(run, old, bytes, more_bytes, in_place);
    dev_write(run, buffer, bytes, more, more_bytes);
    return buffer;
}

/* Gives the solver the pattern `old` and then the sets of the tail's rows from `first` on. */
static void extend_pattern(struct vecchia *vecchia, struct dev_run *run, struct vecchia_pattern old,
                           size_t first, bool in_place) {
    size_t dimensions = vecchia->space.dimensions, count = vecchia->tail - first,
           ints = VECCHIA_SET_HEAD + old.size;
    free(vecchia->tail_places);
    vecchia->tail_places = dev_host_room(run, vecchia->tail * dimensions);
    double *weights = dev_host_room(run, count), *finds = dev_host_room(run, 2 * (old.size + vecchia->tail));
    int32_t *sets = calloc(count * ints, sizeof *sets);
    struct vecchia_searcher *searcher = vecchia_searcher_new(&vecchia->tree, vecchia->system->neighbors);
    vecchia->pattern = (struct vecchia_pattern){0};
    if (dev_ok(run) && ((sets && searcher) || fail_memory(&run->error))) {
        for (size_t i = 0; i < vecchia->tail; i++)
            vecchia_space_place(&vecchia->space, vecchia->table + (vecchia->tree.count + i) * vecchia->stride,
                                vecchia->tail_places + i * dimensions);
        for (size_t i = 0; i < count; i++) {
            find_set(vecchia, searcher, first + i, finds, sets + i * ints);
            weights[i] = 1;
        }
        vecchia->pattern = old;
        vecchia->pattern.count += count;
        vecchia->pattern.sets = extend_buffer(run, old.sets, old.count * ints * sizeof *sets, sets,
                                              count * ints * sizeof *sets, in_place);
        vecchia->pattern.weights = extend_buffer(run, old.weights, old.count * sizeof *weights, weights,
                                                 count * sizeof *weights, in_place);
    }
    free(searcher);
    free(sets);
    free(finds);
    free(weights);
}

void vecchia_tail_plan(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_pattern old = vecchia->pattern;
    if (vecchia->tail == 0 || !dev_ok(run))
        return;
    extend_pattern(vecchia, run, old, 0, true);
    dev_free(old.sets);
    dev_free(old.weights);
}

struct dev_buffer *vecchia_tail_after_bins(const struct vecchia *vecchia, struct dev_run *run,
                                           const double *table, struct dev_buffer *bins, size_t count,
                                           size_t first, bool in_place) {
    size_t row = vecchia->stride * sizeof(double), added = vecchia->tail - first;
    double *rows = dev_host_room(run, added * vecchia->stride);
    if (!rows)
        return NULL;
    memcpy(rows, table + (vecchia->tree.count + first) * vecchia->stride, added * row);
    for (size_t i = 0; i < added; i++)
        rows[i * vecchia->stride + vecchia->system->covariance->features] += vecchia->rows.nugget;
    struct dev_buffer *buffer = extend_buffer(run, bins, (count + first) * row, rows, added * row, in_place);
    free(rows);
    return buffer;
}

bool vecchia_tail_inherit(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older,
                          bool in_place) {
    size_t row = vecchia->stride * sizeof(double), kept = older->system->data->n;
    vecchia->space = older->space;
    if (!(vecchia->space.axes =
              duplicate(older->space.axes, older->space.dimensions * sizeof *older->space.axes)))
        return fail_memory(&run->error);
    vecchia->tree = vecchia_tree_share(&older->tree);
    vecchia->rows.table =
        extend_buffer(run, older->rows.table, kept * row, vecchia->table + kept * vecchia->stride,
                      (vecchia->system->data->n - kept) * row, in_place);
    extend_pattern(vecchia, run, older->pattern, older->tail, in_place);
    return dev_ok(run);
}
