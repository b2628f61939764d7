/* The training rows as a table, their tree, and the plan of their conditionals. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

void vecchia_forget_sites(struct vecchia *vecchia) {
    vecchia_sites_free(vecchia->sites);
    vecchia->sites = NULL;
    free(vecchia->inherited.weights);
    vecchia->inherited = (struct vecchia_refinement){0};
}

void vecchia_forget_plan(struct vecchia *vecchia) {
    vecchia_forget_sites(vecchia);
    vecchia_stored_clear(&vecchia->stored);
    dev_free(vecchia->pattern.sets);
    dev_free(vecchia->pattern.weights);
    vecchia->pattern = (struct vecchia_pattern){0};
}

static bool fill_table(void *context, size_t first, size_t last) {
    const struct vecchia *vecchia = context;
    const struct gp_system *system = vecchia->system;
    size_t features = system->covariance->features;
    for (size_t i = first; i < last; i++) {
        double *row = vecchia->table + i * vecchia->stride;
        gp_covariance_features(system->covariance, system->data->x + i * system->data->d, row, 1);
        row[features] = system->noise ? system->noise[i] : 0;
        memcpy(row + features + 1, system->columns + i * system->width, system->width * sizeof *row);
    }
    return true;
}

bool vecchia_send_rows(struct vecchia *vecchia, struct dev_run *run) {
    size_t n = vecchia->system->data->n, bytes = n * vecchia->stride * sizeof(double);
    if (!vecchia->table && !(vecchia->table = gp_growing_extend(&vecchia->table_owner, NULL, NULL, 0, bytes)))
        return fail_memory(&run->error);
    dev_free(vecchia->rows.table);
    vecchia->rows.table = NULL;
    if (dev_spread(run, n, 4e-9 * (double)vecchia->stride, fill_table, vecchia))
        vecchia->rows.table = vecchia_upload(run, vecchia->table, bytes);
    return dev_ok(run);
}

static bool find_bounds(void *context, size_t first, size_t last) {
    (void)first, (void)last;
    struct vecchia *vecchia = context;
    size_t features = vecchia->system->covariance->features;
    if ((vecchia->bounds = new_doubles(2 * features)))
        vecchia_bound(vecchia->bounds, features, vecchia->table, vecchia->stride,
                      vecchia->system->data->n - vecchia->tail);
    return vecchia->bounds != NULL;
}

static size_t tail_of(const struct vecchia *vecchia) {
    return vecchia_tail_rows(vecchia->system->data->n, vecchia->system->appended_rows);
}

bool vecchia_make_plan(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_plan plan;
    vecchia_forget_plan(vecchia);
    if (vecchia_plan_make(&plan, run, &vecchia->tree, vecchia->system->neighbors, vecchia->sample)) {
        vecchia->pattern =
            (struct vecchia_pattern){.count = plan.count, .size = plan.size, .targets = plan.targets};
        vecchia->pattern.sets =
            vecchia_upload(run, plan.sets, plan.count * (VECCHIA_SET_HEAD + plan.size) * sizeof *plan.sets);
        vecchia->pattern.weights = vecchia_upload(run, plan.weights, plan.count * sizeof *plan.weights);
        vecchia_tail_plan(vecchia, run);
    }
    vecchia->planned_sample = vecchia->sample;
    vecchia_plan_clear(&plan);
    if (!dev_ok(run))
        vecchia_forget_plan(vecchia);
    return dev_ok(run);
}

bool vecchia_order(struct vecchia *vecchia, struct dev_run *run, const double *values) {
    size_t n = vecchia->system->data->n;
    vecchia->tail = tail_of(vecchia);
    if ((!vecchia->table && !vecchia_send_rows(vecchia, run)) ||
        (!vecchia->bounds && !dev_spread(run, 1, 4e-9 * (double)(n * vecchia->stride), find_bounds, vecchia)))
        return false;
    struct vecchia_space space;
    if (!vecchia_space_choose(&space, vecchia->system->covariance, values, vecchia->bounds))
        return fail_memory(&run->error);
    bool moved = !vecchia->pattern.sets || !vecchia_space_equal(&space, &vecchia->space);
    free(vecchia->space.axes);
    vecchia->space = space;
    if (moved) {
        vecchia_forget_plan(vecchia);
        vecchia_tree_clear(&vecchia->tree);
        return vecchia_tree_build(&vecchia->tree, run, &space, vecchia->table, vecchia->stride,
                                  n - vecchia->tail) &&
               vecchia_make_plan(vecchia, run);
    }
    return vecchia->sample == vecchia->planned_sample || vecchia_make_plan(vecchia, run);
}

bool vecchia_continues(const struct vecchia *vecchia, const struct vecchia *older) {
    return tail_of(vecchia) > older->tail &&
           vecchia->system->data->n - tail_of(vecchia) == older->tree.count &&
           vecchia->is_stored == older->is_stored && vecchia->rank == older->rank &&
           vecchia->rows.nugget == older->rows.nugget && gp_system_extends(vecchia->system, older->system);
}

bool vecchia_continue(struct vecchia *vecchia, struct dev_run *run, const struct vecchia *older) {
    size_t n = vecchia->system->data->n, kept = older->system->data->n,
           row = vecchia->stride * sizeof(double);
    vecchia->tail = tail_of(vecchia);
    vecchia->table = gp_growing_extend(&vecchia->table_owner, older->table_owner, older->table, kept * row,
                                       (n - kept) * row);
    if (!vecchia->table)
        return fail_memory(&run->error);
    fill_table(vecchia, kept, n);
    bool in_place = vecchia->table == older->table; /* which only one heir can have */
    if (vecchia_tail_inherit(vecchia, run, older, in_place) &&
        (!vecchia->is_stored || (vecchia_stored_inherit(vecchia, run, older, in_place) &&
                                 vecchia_inherit_refinement(vecchia, run, older))))
        vecchia_inherit_sites(vecchia, run, older, in_place);
    return dev_ok(run);
}
