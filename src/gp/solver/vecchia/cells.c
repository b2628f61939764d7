/* Which sites each point of a prediction is conditioned on.
 *
 * A cell is a few adjacent sites, and a point belongs to the cell of its nearest site. The points of a cell
 * share the set found round its middle, and so one factorisation. A point that lies far off the middle, in a
 * gap or among many inputs, gets a set of its own. Neither set depends on what other points are asked for. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { POINTS_AT_ONCE = 1 << 21, SET_NUMBERS_AT_ONCE = 1 << 22 };

/* How far from the middle of its set a point may be, as a share of the set's radius. */
static const double OFF_CENTRE = 0.4;

#define STRAY ((uint64_t)1 << 63)

struct serving {
    const struct vecchia *vecchia;
    const struct gp_kriging *kriging;
    const struct vecchia_tree *tree;
    size_t sites;     /* in a set, besides the tail */
    size_t span;      /* sites in a cell */
    size_t first;     /* the number of the first point in hand */
    double *places;   /* of the points in hand */
    uint64_t *points; /* the low half is the point's number, the high half its cell or STRAY */
    bool alone;       /* each point is a cell */
    struct vecchia_cells cells;
};

static double *place_of(const struct serving *serving, uint64_t point) {
    return serving->places + ((uint32_t)point - serving->first) * serving->tree->dimensions;
}

static bool takes_all(const struct serving *serving) {
    return serving->tree->count <= serving->sites;
}

static bool find_cells(void *context, size_t first, size_t last) {
    const struct serving *serving = context;
    const struct gp_covariance *covariance = serving->vecchia->system->covariance;
    struct vecchia_searcher *searcher = vecchia_searcher_new(serving->tree, 1);
    double *features = new_doubles(covariance->features);
    bool ok = searcher && features;
    for (size_t i = first; ok && i < last; i++) {
        size_t point = serving->first + i;
        double *place = place_of(serving, point);
        gp_covariance_features(covariance, serving->kriging->x + point * covariance->d, features, 1);
        vecchia_space_place(&serving->vecchia->space, features, place);
        struct vecchia_query query = {.probes = place, .probe_count = 1, .wanted = 1, .coarse = true};
        int32_t nearest = 0;
        if (!takes_all(serving))
            vecchia_search(searcher, &query, &nearest, NULL);
        serving->points[i] = (uint64_t)((size_t)nearest / serving->span) << 32 | point;
    }
    free(searcher);
    free(features);
    return ok;
}

/* A radix sort of the `count` points by cell, through as many spare places after them. */
static void sort_by_cell(uint64_t *points, size_t count, size_t cells) {
    enum { BITS = 8, BUCKETS = 1 << BITS };
    for (unsigned shift = 32; count > 1 && cells >> (shift - 32) > 0; shift += BITS) {
        size_t starts[BUCKETS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(points[i] >> shift) % BUCKETS + 1]++;
        for (size_t i = 0; i < BUCKETS; i++)
            starts[i + 1] += starts[i];
        for (size_t i = 0; i < count; i++)
            points[count + starts[(points[i] >> shift) % BUCKETS]++] = points[i];
        memcpy(points, points + count, count * sizeof *points);
    }
}

static void serve_cell(const struct serving *serving, struct vecchia_searcher *searcher, size_t index,
                       double *box) {
    const struct vecchia_cells *cells = &serving->cells;
    size_t dimensions = serving->tree->dimensions;
    uint64_t *points = cells->points + cells->starts[index];
    int32_t *set = cells->sets + index * (VECCHIA_SET_HEAD + cells->size);
    if (serving->alone) {
        vecchia_find_sites(serving->vecchia, serving->sites, searcher, place_of(serving, *points), set);
        return;
    }
    size_t position = (*points >> 32) * serving->span;
    vecchia_bound(box, dimensions, vecchia_tree_point(serving->tree, position), dimensions + 1,
                  min_size(serving->span, serving->tree->count - position));
    for (size_t axis = 0; axis < dimensions; axis++)
        box[axis] = (box[axis] + box[dimensions + axis]) / 2;
    double allowed =
        OFF_CENTRE * OFF_CENTRE * vecchia_find_sites(serving->vecchia, serving->sites, searcher, box, set);
    for (; points < cells->points + cells->starts[index + 1]; points++) {
        double distance = 0;
        for (size_t axis = 0; axis < dimensions; axis++)
            distance += pow(place_of(serving, *points)[axis] - box[axis], 2);
        *points |= distance > allowed ? STRAY : 0;
    }
}

static bool find_sets(void *context, size_t first, size_t last) {
    const struct serving *serving = context;
    struct vecchia_searcher *searcher = vecchia_searcher_new(serving->tree, serving->cells.size);
    double *box = new_doubles(2 * serving->tree->dimensions);
    bool ok = searcher && box;
    for (size_t i = first; ok && i < last; i++)
        serve_cell(serving, searcher, i, box);
    free(searcher);
    free(box);
    return ok;
}

/* Moves the strays to `strays`, drops the cells that this empties, and returns how many it moved. */
static size_t move_strays(struct vecchia_cells *cells, uint64_t *strays) {
    size_t moved = 0, kept_cells = 0, ints = VECCHIA_SET_HEAD + cells->size;
    for (size_t cell = 0, i = 0; cell < cells->count; cell++) {
        for (size_t end = cells->starts[cell + 1]; i < end; i++) {
            if (cells->points[i] & STRAY)
                strays[moved++] = cells->points[i];
            else
                cells->points[i - moved] = cells->points[i];
        }
        if (i - moved == cells->starts[kept_cells])
            continue;
        memmove(cells->sets + kept_cells * ints, cells->sets + cell * ints, ints * sizeof *cells->sets);
        cells->starts[++kept_cells] = i - moved;
    }
    cells->count = kept_cells;
    return moved;
}

/* Answers the sorted `points`, `most` cells at a time, but for those that it counts and puts in `strays`. */
static size_t serve(struct serving *serving, struct dev_run *run, uint64_t *points, size_t count, size_t most,
                    uint64_t *strays) {
    struct vecchia_cells *cells = &serving->cells;
    double seconds = 5e-8 * (double)(cells->size * serving->tree->dimensions);
    size_t stray_count = 0;
    for (size_t taken = 0; count > 0 && dev_ok(run); points += taken, count -= taken) {
        cells->points = points;
        for (cells->count = taken = 0; cells->count < most && taken < count;) {
            taken++;
            if (serving->alone || taken == count || points[taken] >> 32 != points[taken - 1] >> 32)
                cells->starts[++cells->count] = taken;
        }
        if (!dev_spread(run, cells->count, seconds, find_sets, serving))
            break;
        if (!serving->alone)
            stray_count += move_strays(cells, strays + stray_count);
        if (!vecchia_krige_few(serving->vecchia, run, serving->kriging, cells))
            vecchia_krige_cells(serving->vecchia, run, serving->kriging, cells);
    }
    return stray_count;
}

bool vecchia_krige_points(const struct vecchia *vecchia, struct dev_run *run,
                          const struct gp_kriging *kriging, size_t sites) {
    const struct vecchia_tree *tree = &vecchia->sites->tree;
    size_t size = sites + vecchia->tail;
    size_t batch = max_size(min_size(kriging->m, 2 * POINTS_AT_ONCE / (tree->dimensions + 2)), 1);
    size_t most = min_size(batch, SET_NUMBERS_AT_ONCE / size);
    struct serving serving = {
        .vecchia = vecchia, .kriging = kriging, .tree = tree, .sites = sites, .span = 1, .cells.size = size};
    while (32 * serving.span <= sites)
        serving.span *= 2;
    serving.places = new_doubles(batch * tree->dimensions);
    serving.points = calloc(2 * batch, sizeof *serving.points);
    serving.cells.sets = calloc(most * (VECCHIA_SET_HEAD + size), sizeof *serving.cells.sets);
    serving.cells.starts = calloc(most + 1, sizeof *serving.cells.starts);
    bool ok = (serving.places && serving.points && serving.cells.sets && serving.cells.starts) ||
              fail_memory(&run->error);
    for (; ok && serving.first < kriging->m; serving.first += batch) {
        size_t count = min_size(batch, kriging->m - serving.first);
        uint64_t *spare = serving.points + count;
        if (!dev_spread(run, count, 3e-7 * (double)tree->dimensions, find_cells, &serving))
            break;
        sort_by_cell(serving.points, count, tree->count / serving.span);
        serving.alone = false;
        size_t strays = serve(&serving, run, serving.points, count, most, spare);
        serving.alone = true;
        serve(&serving, run, spare, strays, most, serving.points);
    }
    free(serving.places);
    free(serving.points);
    free(serving.cells.sets);
    free(serving.cells.starts);
    return dev_ok(run);
}
