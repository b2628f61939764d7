/* The Vecchia approximation: the joint density as a product of conditionals, each on a few earlier rows. */
#include "cl/workers.h"
#include "gp/solver/dense/dense.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PLAIN_WIDTH = 12 };

/* The host's share, which on a GPU is the larger: it searches for the neighbours of each item. */
static double search_seconds(size_t items, size_t d) {
    return 5e-4 + 2e-7 * (double)(items * d);
}

/* The plain passes take time as the square of the columns of Y. A prediction from all the rows is exact
 * without inducing points. */
static bool choose_stored(const struct dev_device *device, const struct gp_kernel *kernel,
                          const struct gp_workload *work, size_t *rank) {
    size_t set = work->prediction_neighbors ? work->prediction_neighbors : GP_PREDICTION_NEIGHBORS;
    *rank = work->n > set ? vecchia_inducing_count(device, kernel, work->n, work->d, work->width) : 0;
    return *rank > 0 || (work->width > MOST_PLAIN_WIDTH &&
                         vecchia_stored_room(device, max_size(work->n, 1)) >= work->width);
}

/* A fit's many factorisations share a few searches, so only a part of one is counted. */
static double factor_seconds(const struct dev_device *device, const struct gp_workload *work) {
    size_t rank;
    choose_stored(device, &work->spec->kernel, work, &rank);
    double columns = (double)(rank + work->width);
    double row_flops = 1000 * gp_element_flops(work->spec) + columns * (2000 + 3 * columns);
    return gp_device_seconds(device, (double)work->n * row_flops) +
           search_seconds(work->n, work->d) /
               (gp_spec_learns(work->spec) && !work->prediction_neighbors ? 100 : 1);
}

static double krige_seconds(const struct dev_device *device, const struct gp_workload *work, size_t points,
                            bool variance) {
    (void)variance;
    size_t rank;
    choose_stored(device, &work->spec->kernel, work, &rank);
    double set = (double)(work->prediction_neighbors ? work->prediction_neighbors : GP_PREDICTION_NEIGHBORS);
    double flops = (double)points * set * (gp_element_flops(work->spec) + set * (double)rank / 2) +
                   (double)max_size(points, 32) * set * set * 10;
    return gp_device_seconds(device, flops) + search_seconds(4 * points, work->d);
}

/* Y, and a table of the rows, with trees of them and of their averages. */
static size_t host_bytes(const struct gp_workload *work) {
    return work->n * (2 * work->width + 4 * (work->d + 1)) * sizeof(double);
}

static bool build(struct dev_device *device, const struct gp_kernel *kernel, enum vecchia_program_type type,
                  struct error *err) {
    struct dev_program *program = vecchia_build(device, kernel, type, err);
    bool built = program != NULL;
    dev_program_release(program);
    return built;
}

static bool prepare_work(struct dev_device *device, const struct gp_workload *work, struct error *err) {
    const struct gp_kernel *kernel = &work->spec->kernel;
    size_t rank;
    return (!choose_stored(device, kernel, work, &rank) || build(device, kernel, VECCHIA_STORED, err)) &&
           build(device, kernel, rank ? VECCHIA_INDUCING : VECCHIA_PLAIN, err) &&
           (rank == 0 || gp_dense_solver.prepare(device, kernel, work->n, err));
}

static void forget_sites(struct vecchia *vecchia) {
    vecchia_sites_free(vecchia->sites);
    vecchia->sites = NULL;
}

static void forget_plan(struct vecchia *vecchia) {
    forget_sites(vecchia);
    vecchia_stored_clear(&vecchia->stored);
    dev_free(vecchia->pattern.sets);
    dev_free(vecchia->pattern.weights);
    vecchia->pattern = (struct vecchia_pattern){0};
}

static void close_solver(struct gp_solver *solver) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    forget_plan(vecchia);
    dev_free(vecchia->rows.table);
    vecchia_tree_clear(&vecchia->tree);
    vecchia_context_close(&vecchia->context);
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
    dev_free(vecchia->rows.table);
    vecchia->rows.table = NULL;
    if (dev_spread(run, n, 4e-9 * (double)vecchia->stride, fill_table, vecchia))
        vecchia->rows.table = vecchia_upload(run, vecchia->table, n * vecchia->stride * sizeof(double));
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
    return send_rows(vecchia, run) &&
           dev_spread(run, 1, 4e-9 * (double)(n * vecchia->stride), find_bounds, vecchia);
}

static const struct vecchia_passes *passes_of(const struct vecchia *vecchia) {
    return vecchia->is_stored ? &vecchia_stored_passes : &vecchia_plain_passes;
}

static struct gp_solver *open_solver(struct dev_run *run, const struct gp_system *system) {
    struct vecchia *vecchia = malloc(sizeof *vecchia);
    if (!vecchia) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *vecchia =
        (struct vecchia){.solver = {&gp_vecchia_solver}, .system = system, .rows.width = system->width};
    struct gp_workload work = {.n = system->data->n,
                               .d = system->data->d,
                               .width = system->width,
                               .prediction_neighbors = system->prediction_neighbors};
    vecchia->is_stored = choose_stored(run->device, system->covariance->kernel, &work, &vecchia->rank);
    if (vecchia_context_open(&vecchia->context, run, system->covariance) &&
        vecchia_require(&vecchia->context, run, vecchia->is_stored ? VECCHIA_STORED : VECCHIA_PLAIN) &&
        load_rows(vecchia, run))
        return &vecchia->solver;
    close_solver(&vecchia->solver);
    return NULL;
}

static bool make_plan(struct vecchia *vecchia, struct dev_run *run) {
    struct vecchia_plan plan;
    forget_plan(vecchia);
    if (vecchia_plan_make(&plan, run, &vecchia->tree, vecchia->system->neighbors, vecchia->sample)) {
        vecchia->pattern =
            (struct vecchia_pattern){.count = plan.count, .size = plan.size, .targets = plan.targets};
        vecchia->pattern.sets =
            vecchia_upload(run, plan.sets, plan.count * (VECCHIA_SET_HEAD + plan.size) * sizeof *plan.sets);
        vecchia->pattern.weights = vecchia_upload(run, plan.weights, plan.count * sizeof *plan.weights);
    }
    vecchia->planned_sample = vecchia->sample;
    vecchia_plan_clear(&plan);
    if (!dev_ok(run))
        forget_plan(vecchia);
    return dev_ok(run);
}

static bool adapt(struct gp_solver *solver, struct dev_run *run, const double *values) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    struct vecchia_space space;
    if (!vecchia_space_choose(&space, vecchia->system->covariance, values, vecchia->bounds))
        return fail_memory(&run->error);
    bool moved = !vecchia->pattern.sets || !vecchia_space_equal(&space, &vecchia->space);
    free(vecchia->space.axes);
    vecchia->space = space;
    if (moved) {
        forget_plan(vecchia);
        vecchia_tree_clear(&vecchia->tree);
        return vecchia_tree_build(&vecchia->tree, run, &space, vecchia->table, vecchia->stride,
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
    vecchia->stored.has_basis &=
        memcmp(vecchia->values, in->values, vecchia->system->covariance->values * sizeof(double)) == 0;
    const double *values =
        memcpy(vecchia->values, in->values, vecchia->system->covariance->values * sizeof(double));
    if (in->new_rows && !send_rows(vecchia, run))
        return false;
    if (!vecchia->pattern.sets ? !adapt(solver, run, values)
                               : vecchia->sample != vecchia->planned_sample && !make_plan(vecchia, run))
        return false;
    gp_covariance_send(vecchia->system->covariance, run, vecchia->context.packed, values);
    vecchia->rows.nugget = in->nugget;
    forget_sites(vecchia);
    return dev_ok(run) && passes_of(vecchia)->factor(vecchia, run, out);
}

static bool differentiate(struct gp_solver *solver, struct dev_run *run,
                          const struct gp_derivatives *wanted) {
    const struct vecchia *vecchia = (struct vecchia *)solver;
    const struct gp_covariance *covariance = vecchia->system->covariance;
    double *sums = dev_host_doubles(run, covariance->slots + 1);
    if (sums && passes_of(vecchia)->differentiate(vecchia, run, wanted, sums)) {
        gp_covariance_fold_slots(covariance, sums, wanted->gradient);
        gp_covariance_fold_angles(covariance, vecchia->values, sums, wanted->gradient);
        wanted->gradient[covariance->values] = sums[covariance->slots];
    }
    free(sums);
    return dev_ok(run);
}

static bool precision(struct gp_solver *solver, struct dev_run *run, double *diagonal, double *solved) {
    const struct vecchia *vecchia = (struct vecchia *)solver;
    return passes_of(vecchia)->precision(vecchia, run, diagonal, solved);
}

/* Adds the means that the sites' `weights` give, and their gradients. */
static bool add_weighted(const struct vecchia *vecchia, struct dev_run *run,
                         const struct gp_kriging *kriging) {
    struct gp_solver *weights = vecchia->sites->weights;
    size_t means = kriging->m * vecchia->system->width;
    size_t slopes = kriging->weighted_gradient ? means * vecchia->system->data->d : 0;
    struct gp_kriging part = {
        .m = kriging->m, .x = kriging->x, .weighted = dev_host_doubles(run, means + slopes)};
    if (!part.weighted)
        return false;
    part.weighted_gradient = slopes ? part.weighted + means : NULL;
    weights->kind->krige(weights, run, &part);
    for (size_t i = 0; i < means; i++)
        kriging->weighted[i] += part.weighted[i];
    for (size_t i = 0; i < slopes; i++)
        kriging->weighted_gradient[i] += part.weighted[means + i];
    free(part.weighted);
    return dev_ok(run);
}

static bool krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *asked) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    struct gp_kriging kriging = *asked;
    double *own = NULL;
    if (!kriging.variance && vecchia_joint_needs_variance(&kriging))
        kriging.variance = own = dev_host_room(run, kriging.m);
    bool ok = vecchia_require(&vecchia->context, run, vecchia_krige_program(vecchia)) &&
              (vecchia->sites || vecchia_choose_sites(vecchia, run)) &&
              vecchia_krige_points(vecchia, run, &kriging) &&
              (!vecchia->sites->weights || add_weighted(vecchia, run, &kriging));
    if (ok && kriging.m > 0 && (kriging.covariance || kriging.draws > 0))
        ok = vecchia_require(&vecchia->context, run, VECCHIA_STORED) &&
             vecchia_krige_jointly(vecchia, run, &kriging);
    free(own);
    return ok;
}

const struct gp_solver_kind gp_vecchia_solver = {
    .name = "vecchia",
    .method = GP_METHOD_VECCHIA,
    .joint = true,
    .uses_neighbors = true,
    .factor_seconds = factor_seconds,
    .krige_seconds = krige_seconds,
    .host_bytes = host_bytes,
    .prepare_work = prepare_work,
    .open = open_solver,
    .close = close_solver,
    .factor = factor,
    .differentiate = differentiate,
    .krige = krige,
    .adapt = adapt,
    .thin = thin,
    .precision = precision,
};
