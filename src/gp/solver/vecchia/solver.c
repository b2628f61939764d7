/* The Vecchia approximation: the joint density as a product of conditionals, each on a few earlier rows. */
#include "cl/workers.h"
#include "gp/solver/dense/dense.h"
#include "gp/solver/vecchia/state.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PLAIN_WIDTH = 12, REFINED_SITES = 64 };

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

static bool prepare(struct dev_device *device, const struct gp_workload *work, struct error *err) {
    const struct gp_kernel *kernel = &work->spec->kernel;
    size_t rank;
    return (!choose_stored(device, kernel, work, &rank) || build(device, kernel, VECCHIA_STORED, err)) &&
           build(device, kernel, rank ? VECCHIA_INDUCING : VECCHIA_PLAIN, err) &&
           ((rank == 0 && !dev_describe(device)->is_gpu) ||
            dense_prepare(device, &(struct gp_workload){.spec = work->spec}, err));
}

static void close_solver(struct gp_solver *solver) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    vecchia_forget_plan(vecchia);
    dev_free(vecchia->rows.table);
    vecchia_tree_clear(&vecchia->tree);
    vecchia_context_close(&vecchia->context);
    free(vecchia->values);
    gp_growing_release(vecchia->table_owner);
    free(vecchia->tail_places);
    free(vecchia->totals);
    free(vecchia->precision);
    free(vecchia->bounds);
    free(vecchia->space.axes);
    free(vecchia);
}

static const struct vecchia_passes *passes_of(const struct vecchia *vecchia) {
    return vecchia->is_stored ? &vecchia_stored_passes : &vecchia_plain_passes;
}

static struct gp_solver *open_solver(struct dev_run *run, const struct gp_system *system) {
    if (system->data->n > INT32_MAX / 2) {
        error_set(&run->error, ERROR_TOO_LARGE, "too_many_rows", "x",
                  "the vecchia method takes %d rows at most; no setting raises this limit", INT32_MAX / 2);
        return NULL;
    }
    struct vecchia *vecchia = malloc(sizeof *vecchia);
    if (!vecchia) {
        (void)fail_memory(&run->error);
        return NULL;
    }
    *vecchia = (struct vecchia){.solver = {&gp_vecchia_solver},
                                .system = system,
                                .stride = system->covariance->features + 1 + system->width,
                                .rows.width = system->width,
                                .values = dev_host_doubles(run, system->covariance->values),
                                .totals = dev_host_doubles(run, 1 + system->width * system->width)};
    struct gp_workload work = {.n = system->data->n,
                               .d = system->data->d,
                               .width = system->width,
                               .prediction_neighbors = system->prediction_neighbors};
    vecchia->is_stored = choose_stored(run->device, system->covariance->kernel, &work, &vecchia->rank);
    if (vecchia_context_open(&vecchia->context, run, system->covariance) &&
        vecchia_require(&vecchia->context, run, vecchia->is_stored ? VECCHIA_STORED : VECCHIA_PLAIN))
        return &vecchia->solver;
    close_solver(&vecchia->solver);
    return NULL;
}

static bool adapt(struct gp_solver *solver, struct dev_run *run, const double *values) {
    return vecchia_order((struct vecchia *)solver, run, values);
}

static void thin(struct gp_solver *solver, size_t rows) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    vecchia->sample = rows < vecchia->system->data->n ? rows : 0;
}

/* When all the new rows go to the tail, and the inducing points stay as many. */
static bool inherits(const struct dev_device *device, const struct gp_workload *work, size_t added) {
    struct gp_workload before = *work;
    before.n -= added;
    size_t ranks[2];
    return vecchia_tail_rows(work->n, work->appended_rows) >= added &&
           choose_stored(device, &work->spec->kernel, work, &ranks[0]) ==
               choose_stored(device, &work->spec->kernel, &before, &ranks[1]) &&
           ranks[0] == ranks[1];
}

static void inherit(struct gp_solver *solver, struct gp_solver *older) {
    ((struct vecchia *)solver)->older = (struct vecchia *)older;
}

/* Brings the table and the plan up to date. */
static bool arrange(struct vecchia *vecchia, struct dev_run *run, bool new_rows) {
    vecchia_forget_sites(vecchia);
    if (new_rows && !vecchia_send_rows(vecchia, run))
        return false;
    if (!vecchia->pattern.sets)
        return vecchia_order(vecchia, run, vecchia->values);
    return vecchia->sample == vecchia->planned_sample || vecchia_make_plan(vecchia, run);
}

static bool factor(struct gp_solver *solver, struct dev_run *run, const struct gp_factoring *in,
                   struct gp_factored *out) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    const struct gp_system *system = vecchia->system;
    size_t bytes = system->covariance->values * sizeof(double);
    vecchia->stored.has_basis &= memcmp(vecchia->values, in->values, bytes) == 0;
    memcpy(vecchia->values, in->values, bytes);
    vecchia->rows.nugget = in->nugget;
    gp_covariance_send(system->covariance, run, vecchia->context.packed, in->values);
    const struct vecchia *older =
        vecchia->older && vecchia_continues(vecchia, vecchia->older) ? vecchia->older : NULL;
    vecchia->older = NULL;
    vecchia->summed_sets = older ? older->pattern.count : 0;
    for (size_t i = 0; i <= system->width * system->width; i++)
        vecchia->totals[i] = older ? older->totals[i] : 0;
    if (!(older ? vecchia_continue(vecchia, run, older) : arrange(vecchia, run, in->new_rows)) ||
        !passes_of(vecchia)->factor(vecchia, run, in->new_rows, out))
        return false;
    if (out->definite && vecchia->sites && vecchia->rank > 0)
        vecchia_summarise_sites(vecchia->sites, vecchia, run, vecchia->stored.means);
    return dev_ok(run);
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

/* Converged weights leave so little that a mean needs only a few sites, though a variance needs as many as
 * ever. */
static bool krige_each(const struct vecchia *vecchia, struct dev_run *run, struct gp_kriging kriging) {
    size_t sites = vecchia_sites_in_set(vecchia);
    if (vecchia->sites->refinement.converged && sites > REFINED_SITES) {
        if ((kriging.variance || kriging.variance_gradient) &&
            !vecchia_krige_points(vecchia, run, &kriging, sites))
            return false;
        kriging.variance = kriging.variance_gradient = NULL;
        sites = REFINED_SITES;
    }
    return vecchia_krige_points(vecchia, run, &kriging, sites) &&
           (!vecchia->sites->weights || add_weighted(vecchia, run, &kriging));
}

static bool krige(struct gp_solver *solver, struct dev_run *run, const struct gp_kriging *asked) {
    struct vecchia *vecchia = (struct vecchia *)solver;
    struct gp_kriging kriging = *asked;
    double *own = NULL;
    if (!kriging.variance && vecchia_joint_needs_variance(&kriging))
        kriging.variance = own = dev_host_room(run, kriging.m);
    bool ok = vecchia_require(&vecchia->context, run, vecchia_krige_program(vecchia)) &&
              (vecchia->sites || vecchia_choose_sites(vecchia, run)) && krige_each(vecchia, run, kriging);
    if (ok && kriging.m > 0 && (kriging.covariance || kriging.draws > 0))
        ok = vecchia_require(&vecchia->context, run, VECCHIA_STORED) &&
             vecchia_krige_jointly(vecchia, run, &kriging);
    free(own);
    return ok;
}

const struct gp_solver_kind gp_vecchia_solver = {
    .name = "vecchia",
    .method = GP_METHOD_VECCHIA,
    .uses_neighbors = true,
    .keeps_columns = true,
    .inherits = inherits,
    .factor_seconds = factor_seconds,
    .krige_seconds = krige_seconds,
    .host_bytes = host_bytes,
    .prepare = prepare,
    .open = open_solver,
    .close = close_solver,
    .factor = factor,
    .differentiate = differentiate,
    .krige = krige,
    .adapt = adapt,
    .thin = thin,
    .inherit = inherit,
    .precision = precision,
};
