/* The Vecchia approximation: the joint density as a product of conditionals, each on a few earlier rows. */
#include "cl/workers.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

/* The host's share, which on a GPU is the larger: it searches for the neighbours of each item. */
static double search_seconds(size_t items, size_t d) {
    return 5e-4 + 2e-7 * (double)(items * d);
}

/* A fit's many factorisations share a few searches, so only a part of one is counted. */
static double factor_seconds(const struct dev_device *device, const struct gp_workload *work) {
    return gp_device_seconds(device, (double)work->n * 1000 * gp_element_flops(work->spec)) +
           search_seconds(work->n, work->d) /
               (gp_spec_learns(work->spec) && !work->prediction_neighbors ? 100 : 1);
}

static double krige_seconds(const struct dev_device *device, const struct gp_workload *work, size_t points,
                            bool variance) {
    (void)variance;
    double set = (double)(work->prediction_neighbors ? work->prediction_neighbors : GP_PREDICTION_NEIGHBORS);
    double flops =
        (double)points * set * gp_element_flops(work->spec) + (double)max_size(points, 32) * set * set * 10;
    return gp_device_seconds(device, flops) + search_seconds(4 * points, work->d);
}

/* Y, and a table of the rows, with trees of them and of their averages. */
static size_t host_bytes(const struct gp_workload *work) {
    return work->n * (2 * work->width + 4 * (work->d + 1)) * sizeof(double);
}

static bool prepare(struct dev_device *device, const struct gp_kernel *kernel, size_t n, struct error *err) {
    (void)n;
    struct dev_program *program = vecchia_program(device, kernel, err);
    bool built = program != NULL;
    dev_program_release(program);
    return built;
}

static void forget_sites(struct vecchia *vecchia) {
    vecchia->sites = NULL;
    vecchia_rows_clear(&vecchia->binned);
}

static void forget_plan(struct vecchia *vecchia) {
    dev_free(vecchia->sets);
    dev_free(vecchia->weights);
    vecchia->sets = vecchia->weights = NULL;
}

static void close_solver(struct gp_solver *solver) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    forget_sites(vecchia);
    forget_plan(vecchia);
    vecchia_rows_clear(&vecchia->training);
    dev_free(vecchia->packed);
    dev_program_release(vecchia->program);
    free(vecchia->values);
    free(vecchia->table);
    free(vecchia->bounds);
    free(vecchia->space.axes);
    free(vecchia);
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

static bool find_bounds(void *context, size_t first, size_t last) {
    (void)first, (void)last;
    const struct vecchia *vecchia = context;
    vecchia_bound(vecchia->bounds, vecchia->system->covariance->features, vecchia->table, vecchia->stride,
                  vecchia->system->data->n);
    return true;
}

static bool send_rows(struct vecchia *vecchia, struct dev_run *run) {
    size_t n = vecchia->system->data->n;
    dev_free(vecchia->training.buffer);
    vecchia->training.buffer = NULL;
    if (dev_spread(run, n, 4e-9 * (double)vecchia->stride, fill_table, vecchia))
        vecchia->training.buffer = vecchia_upload(run, vecchia->table, n * vecchia->stride * sizeof(double));
    return dev_ok(run);
}

static bool load_rows(struct vecchia *vecchia, struct dev_run *run) {
    const struct gp_covariance *covariance = vecchia->system->covariance;
    size_t n = vecchia->system->data->n;
    if (n > INT32_MAX / 2)
        return fail(&run->error, ERROR_TOO_LARGE, "too_many_rows", "x",
                    "the vecchia method takes %d rows at most; no setting raises this limit", INT32_MAX / 2);
    vecchia->stride = covariance->features + 1 + vecchia->system->width;
    vecchia->table = new_doubles(n * vecchia->stride);
    vecchia->bounds = new_doubles(2 * covariance->features);
    vecchia->values = new_doubles(covariance->values);
    if (!vecchia->table || !vecchia->bounds || !vecchia->values)
        return fail_memory(&run->error);
    if (!send_rows(vecchia, run) ||
        !dev_spread(run, 1, 4e-9 * (double)(n * vecchia->stride), find_bounds, vecchia))
        return false;
    vecchia->packed = gp_covariance_buffer(covariance, run);
    return dev_ok(run);
}

static struct gp_solver *open_solver(struct dev_run *run, const struct gp_system *system) {
    struct vecchia *vecchia = calloc(1, sizeof *vecchia);
    if (!vecchia) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    vecchia->solver.kind = &gp_vecchia_solver;
    vecchia->system = system;
    vecchia_choose_team(run->device, &vecchia->team, &vecchia->lanes);
    vecchia->program = vecchia_program(run->device, system->covariance->kernel, &run->error);
    if (vecchia->program && load_rows(vecchia, run))
        return &vecchia->solver;
    close_solver(&vecchia->solver);
    return NULL;
}

static bool make_plan(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_plan *plan = &vecchia->plan;
    forget_plan(vecchia);
    if (vecchia_plan_make(plan, run, &vecchia->training.tree, vecchia->system->neighbors, vecchia->sample)) {
        vecchia->sets = vecchia_upload(run, plan->sets,
                                       plan->count * (VECCHIA_SET_HEAD + plan->size) * sizeof *plan->sets);
        vecchia->weights = vecchia_upload(run, plan->weights, plan->count * sizeof *plan->weights);
    }
    vecchia->planned_sample = vecchia->sample;
    vecchia_plan_clear(plan);
    if (!dev_ok(run))
        forget_plan(vecchia);
    return dev_ok(run);
}

static bool adapt(struct gp_solver *solver, struct dev_run *run, const double *values) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    struct vecchia_space space;
    if (!vecchia_space_choose(&space, vecchia->system->covariance, values, vecchia->bounds))
        return fail_memory(&run->error);
    bool moved = !vecchia->sets || !vecchia_space_equal(&space, &vecchia->space);
    free(vecchia->space.axes);
    vecchia->space = space;
    if (moved) {
        forget_sites(vecchia);
        forget_plan(vecchia);
        vecchia_tree_clear(&vecchia->training.tree);
        return vecchia_tree_build(&vecchia->training.tree, run, &space, vecchia->table, vecchia->stride,
                                  vecchia->system->data->n) &&
               make_plan(vecchia, run);
    }
    return vecchia->sample == vecchia->planned_sample || make_plan(vecchia, run);
}

static void thin(struct gp_solver *solver, size_t rows) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    vecchia->sample = rows < vecchia->system->data->n ? rows : 0;
}

static bool factor(struct gp_solver *solver, struct dev_run *run, const struct gp_factoring *in,
                   struct gp_factored *out) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    const double *values =
        memcpy(vecchia->values, in->values, vecchia->system->covariance->values * sizeof(double));
    if (in->new_rows && !send_rows(vecchia, run))
        return false;
    if (!vecchia->sets ? !adapt(solver, run, values)
                       : vecchia->sample != vecchia->planned_sample && !make_plan(vecchia, run))
        return false;
    gp_covariance_send(vecchia->system->covariance, run, vecchia->packed, values);
    vecchia->nugget = in->nugget;
    forget_sites(vecchia);
    return dev_ok(run) && vecchia_sum_values(vecchia, run, out);
}

const struct gp_solver_kind gp_vecchia_solver = {
    .name = "vecchia",
    .method = GP_METHOD_VECCHIA,
    .uses_neighbors = true,
    .factor_seconds = factor_seconds,
    .krige_seconds = krige_seconds,
    .host_bytes = host_bytes,
    .prepare = prepare,
    .open = open_solver,
    .close = close_solver,
    .factor = factor,
    .differentiate = vecchia_differentiate,
    .krige = vecchia_krige,
    .adapt = adapt,
    .thin = thin,
    .precision = vecchia_precision,
};
