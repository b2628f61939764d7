#include "gp/solver/vecchia/plan.h"

#include "base/util.h"
#include "cl/workers.h"

#include <stdlib.h>

enum { LEVEL_STEP = 2, RATIO = 1 << LEVEL_STEP, MAX_LEVELS = 32 / LEVEL_STEP + 1 };

/* The positions that are multiples of 2^height and of no coarser level's, cut into blocks of targets. */
struct level {
    unsigned height;
    size_t rows, blocks;
    size_t first_set, sets;
};

struct planning {
    const struct vecchia_plan *plan;
    const struct vecchia_tree *tree;
    size_t neighbors;
    size_t level_count;
    struct level levels[MAX_LEVELS];
};

/* The most targets that share this many neighbours. */
static size_t most_targets(size_t neighbors) {
    size_t targets = RATIO - 1;
    while (8 * targets <= neighbors && 2 * targets <= VECCHIA_MAX_PROBES)
        targets *= 2;
    return targets;
}

/* Set 0 is position 0, which every level would count as coarser. Returns the number of sets. */
static size_t lay_out_levels(struct planning *planning, size_t sample) {
    size_t n = planning->tree->count, targets = planning->plan->targets, count = 1;
    while ((size_t)1 << (planning->level_count * LEVEL_STEP) < n)
        planning->level_count++;
    for (size_t i = 0; i < planning->level_count; i++) {
        size_t left = planning->level_count - i;
        struct level *level = &planning->levels[i];
        level->height = (unsigned)(left - 1) * LEVEL_STEP;
        size_t multiples = divide_up(n, (size_t)1 << level->height);
        level->rows = multiples - divide_up(multiples, RATIO);
        level->sets = level->blocks = divide_up(level->rows, targets);
        if (sample > 0 && sample < n) {
            size_t allowed = max_size(sample / targets, count + left) - count;
            level->sets = min_size(level->blocks, allowed / left);
        }
        level->first_set = count;
        count += level->sets;
    }
    return count;
}

static int32_t *set_at(const struct vecchia_plan *plan, size_t index) {
    return plan->sets + index * (VECCHIA_SET_HEAD + plan->size);
}

/* The position of a level's row: of each RATIO multiples, the first belongs to a coarser level. */
static size_t position_of(const struct level *level, size_t row) {
    return (row + row / (RATIO - 1) + 1) << level->height;
}

static void make_set(const struct planning *planning, size_t index, struct vecchia_searcher *searcher,
                     double *probes) {
    const struct vecchia_tree *tree = planning->tree;
    const struct level *level = planning->levels;
    while (index >= level->first_set + level->sets)
        level++;
    size_t block = (2 * (index - level->first_set) + 1) * level->blocks / (2 * level->sets);
    size_t first = block * planning->plan->targets;
    size_t targets = min_size(planning->plan->targets, level->rows - first);
    for (size_t i = 0; i < targets; i++) {
        for (size_t axis = 0; axis < tree->dimensions; axis++)
            probes[axis * targets + i] = vecchia_tree_point(tree, position_of(level, first + i))[axis];
    }
    struct vecchia_query query = {.probes = probes,
                                  .probe_count = targets,
                                  .wanted = planning->neighbors,
                                  .level = level->height,
                                  .coarse_level = level->height + LEVEL_STEP,
                                  .coarse = true,
                                  .before = position_of(level, first)};
    int32_t *set = set_at(planning->plan, index), *rows = set + VECCHIA_SET_HEAD;
    size_t found = vecchia_search(searcher, &query, rows, NULL);
    for (size_t i = 0; i < found + targets; i++)
        rows[i] = vecchia_tree_row(tree, i < found ? (size_t)rows[i] : position_of(level, first + i - found));
    set[VECCHIA_SET_NEIGHBORS] = (int32_t)found;
    set[VECCHIA_SET_ROWS] = (int32_t)(found + targets);
}

static bool make_sets(void *context, size_t first, size_t last) {
    const struct planning *planning = context;
    struct vecchia_searcher *searcher = vecchia_searcher_new(planning->tree, planning->neighbors);
    double *probes = new_doubles(planning->plan->targets * planning->tree->dimensions);
    bool ok = searcher && probes;
    for (size_t i = first; ok && i < last; i++)
        make_set(planning, i + 1, searcher, probes);
    free(searcher);
    free(probes);
    return ok;
}

/* The weighted targets of a level add up to its rows. */
static void weigh_level(const struct vecchia_plan *plan, const struct level *level) {
    const int32_t *last = set_at(plan, level->first_set + level->sets - 1);
    size_t taken = (level->sets - 1) * plan->targets + last[VECCHIA_SET_ROWS] - last[VECCHIA_SET_NEIGHBORS];
    for (size_t i = 0; i < level->sets; i++)
        plan->weights[level->first_set + i] = (double)level->rows / (double)taken;
}

bool vecchia_plan_make(struct vecchia_plan *plan, struct dev_run *run, const struct vecchia_tree *tree,
                       size_t neighbors, size_t sample) {
    struct planning planning = {.plan = plan, .tree = tree, .neighbors = neighbors};
    *plan = (struct vecchia_plan){.targets = most_targets(neighbors)};
    plan->size = min_size(neighbors + plan->targets, tree->count);
    plan->count = lay_out_levels(&planning, sample);
    plan->sets = calloc(plan->count * (VECCHIA_SET_HEAD + plan->size), sizeof *plan->sets);
    plan->weights = new_doubles(plan->count);
    if (!plan->sets || !plan->weights)
        return fail_memory(&run->error);
    plan->sets[VECCHIA_SET_ROWS] = 1;
    plan->sets[VECCHIA_SET_HEAD] = vecchia_tree_row(tree, 0);
    plan->weights[0] = 1;
    double seconds = 5e-8 * (double)(plan->size * tree->dimensions);
    if (!dev_spread(run, plan->count - 1, seconds, make_sets, &planning))
        return false;
    for (size_t i = 0; i < planning.level_count; i++)
        weigh_level(plan, &planning.levels[i]);
    return true;
}

void vecchia_plan_clear(struct vecchia_plan *plan) {
    free(plan->sets);
    free(plan->weights);
    plan->sets = NULL;
    plan->weights = NULL;
}
