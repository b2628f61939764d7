#include "gp/solver/vecchia/chain.h"

#include "cl/workers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The numbers of sites that a block tries to share, each this many times the last. */
enum { FEWEST_SITES = 16, SITE_GROWTH = 4, MOST_SITES = 256 };

bool vecchia_chain_plan(struct vecchia_chain *chain, const struct vecchia *vecchia, struct dev_run *run,
                        const double *table, size_t m) {
    size_t dimensions = vecchia->space.dimensions, sites = vecchia_sites_in_set(vecchia);
    if (sites < vecchia->sites->tree.count)
        sites = min_size(sites, max_size(MOST_SITES, vecchia->system->neighbors));
    *chain = (struct vecchia_chain){
        .vecchia = vecchia, .most_sites = sites, .places = dev_host_room(run, m * dimensions)};
    struct vecchia_tree tree = {0};
    if (chain->places && vecchia_tree_build(&tree, run, &vecchia->space, table, vecchia->stride, m) &&
        vecchia_plan_make(&chain->plan, run, &tree, max_size(vecchia->system->neighbors, GP_NEIGHBORS), 0)) {
        for (size_t position = 0; position < m; position++)
            memcpy(chain->places + (size_t)vecchia_tree_row(&tree, position) * dimensions,
                   vecchia_tree_point(&tree, position), dimensions * sizeof(double));
        chain->size = chain->most_sites + vecchia->tail + chain->plan.size;
        size_t places = min_size(chain->plan.count, VECCHIA_CHAIN_BLOCKS) * chain->plan.targets;
        if (!(chain->sets = calloc(places * (VECCHIA_SET_HEAD + chain->size), sizeof *chain->sets)))
            (void)fail_memory(&run->error);
    }
    vecchia_tree_clear(&tree);
    return dev_ok(run);
}

void vecchia_chain_clear(struct vecchia_chain *chain) {
    vecchia_plan_clear(&chain->plan);
    free(chain->places);
    free(chain->sets);
}

static const double *place_of(const struct vecchia_chain *chain, int32_t point) {
    return chain->places + (size_t)point * chain->vecchia->space.dimensions;
}

/* The squared distance within which the block's earlier points lie. */
static double reach_of(const struct vecchia_chain *chain, const int32_t *block) {
    const int32_t *points = block + VECCHIA_SET_HEAD;
    double reach = (size_t)block[VECCHIA_SET_NEIGHBORS] < GP_NEIGHBORS ? INFINITY : 0;
    for (int32_t k = 0; k < block[VECCHIA_SET_NEIGHBORS]; k++) {
        double nearest = INFINITY;
        for (int32_t t = block[VECCHIA_SET_NEIGHBORS]; t < block[VECCHIA_SET_ROWS] && nearest > reach; t++) {
            const double *a = place_of(chain, points[k]), *b = place_of(chain, points[t]);
            double distance = 0;
            for (size_t axis = 0; axis < chain->vecchia->space.dimensions; axis++)
                distance += (a[axis] - b[axis]) * (a[axis] - b[axis]);
            nearest = distance < nearest ? distance : nearest;
        }
        reach = nearest > reach ? nearest : reach;
    }
    return reach;
}

/* Earlier points have no noise, and hide the sites behind them. So the targets of a block can share the sites
 * that lie among those points. Returns how many that is, or 0 if they are too many. */
static size_t find_shared_sites(const struct vecchia_chain *chain, struct vecchia_searcher *searcher,
                                const int32_t *block, double *probes, int32_t *rows) {
    const struct vecchia *vecchia = chain->vecchia;
    const struct vecchia_tree *tree = &vecchia->sites->tree;
    size_t first = (size_t)block[VECCHIA_SET_NEIGHBORS], targets = (size_t)block[VECCHIA_SET_ROWS] - first;
    for (size_t t = 0; t < targets; t++) {
        for (size_t axis = 0; axis < tree->dimensions; axis++)
            probes[axis * targets + t] = place_of(chain, block[VECCHIA_SET_HEAD + first + t])[axis];
    }
    bool hidden = !vecchia_has_many_inputs(vecchia->system->covariance->kernel, vecchia->system->data->d);
    double needed = hidden ? reach_of(chain, block) : INFINITY, reach;
    if (isinf(needed) && tree->count > chain->most_sites)
        return 0;
    struct vecchia_query query = {.probes = probes, .probe_count = targets, .coarse = true};
    for (size_t wanted = FEWEST_SITES; query.wanted < chain->most_sites; wanted *= SITE_GROWTH) {
        query.wanted = min_size(wanted, chain->most_sites);
        size_t found = vecchia_search(searcher, &query, rows, &reach);
        if (reach < needed && found < tree->count)
            continue;
        for (size_t i = 0; i < found; i++)
            rows[i] = vecchia_tree_row(tree, (size_t)rows[i]);
        return found + vecchia_tail_within(vecchia, probes, targets, found < tree->count ? reach : INFINITY,
                                           rows + found);
    }
    return 0;
}

/* After the set's `sites`, the first `count` points of the block, of which the last `targets` are its own. */
static void add_points(const struct vecchia_chain *chain, int32_t *set, size_t sites, const int32_t *block,
                       int32_t count, int32_t targets) {
    for (int32_t k = 0; k < count; k++)
        set[VECCHIA_SET_HEAD + sites + (size_t)k] = (int32_t)chain->vecchia->sites->tree.count +
                                                    (int32_t)chain->vecchia->tail +
                                                    block[VECCHIA_SET_HEAD + k];
    set[VECCHIA_SET_ROWS] = (int32_t)sites + count;
    set[VECCHIA_SET_NEIGHBORS] = set[VECCHIA_SET_ROWS] - targets;
}

static void find_block(const struct vecchia_chain *chain, struct vecchia_searcher *searcher, size_t index,
                       double *probes) {
    const int32_t *block =
        chain->plan.sets + (chain->first_block + index) * (VECCHIA_SET_HEAD + chain->plan.size);
    int32_t neighbors = block[VECCHIA_SET_NEIGHBORS], targets = block[VECCHIA_SET_ROWS] - neighbors;
    size_t first = index * chain->plan.targets;
    for (size_t t = 0; t < chain->plan.targets; t++)
        vecchia_chain_set(chain, first + t)[VECCHIA_SET_ROWS] = 0;
    int32_t *set = vecchia_chain_set(chain, first);
    size_t shared = find_shared_sites(chain, searcher, block, probes, set + VECCHIA_SET_HEAD);
    if (shared > 0)
        add_points(chain, set, shared, block, neighbors + targets, targets);
    for (int32_t t = 0; shared == 0 && t < targets; t++) {
        set = vecchia_chain_set(chain, first + (size_t)t);
        vecchia_find_sites(chain->vecchia, chain->most_sites, searcher,
                           place_of(chain, block[VECCHIA_SET_HEAD + neighbors + t]), set);
        add_points(chain, set, (size_t)set[VECCHIA_SET_ROWS], block, neighbors + t + 1, 1);
    }
}

static bool find_blocks(void *context, size_t first, size_t last) {
    const struct vecchia_chain *chain = context;
    const struct vecchia_tree *tree = &chain->vecchia->sites->tree;
    struct vecchia_searcher *searcher = vecchia_searcher_new(tree, chain->most_sites);
    double *probes = new_doubles(chain->plan.targets * tree->dimensions);
    bool ok = searcher && probes;
    for (size_t i = first; ok && i < last; i++)
        find_block(chain, searcher, i, probes);
    free(searcher);
    free(probes);
    return ok;
}

size_t vecchia_chain_find(struct vecchia_chain *chain, struct dev_run *run, size_t first_block) {
    size_t blocks = min_size(VECCHIA_CHAIN_BLOCKS, chain->plan.count - first_block);
    chain->first_block = first_block;
    double seconds = 5e-8 * (double)(chain->size * chain->vecchia->space.dimensions);
    return dev_spread(run, blocks, seconds, find_blocks, chain) ? blocks * chain->plan.targets : 0;
}
