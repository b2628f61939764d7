/* What work on a model will take, by its solver's own reckoning. */
#include "base/util.h"
#include "gp/cache.h"
#include "gp/solver/registry.h"

static const double ROUND_TRIP_SECONDS = 5e-5;

/* In factorisations. */
enum { LEARNING_COST = 100, GRADIENT_COST = 3 };

/* NULL when the fit will be refused. */
static const struct gp_solver_kind *solver_for(const struct dev_device *device,
                                               const struct gp_workload *work, struct error *err) {
    struct gp_choice choice;
    return gp_choose_solver(device, work, &choice, err) ? gp_solver_kinds[choice.solver] : NULL;
}

static enum gp_solver_type learner_for(const struct dev_device *device, const struct gp_workload *work) {
    struct gp_choice choice;
    return gp_choose_solver(device, work, &choice, &(struct error){0})
               ? gp_learning_solver(device, work, choice.solver)
               : GP_SOLVER_AUTO;
}

enum gp_solver_type gp_quickest_solver(struct gp_engine *engine, const struct gp_spec *spec, size_t n) {
    struct gp_workload work = gp_workload_of(spec, n);
    return learner_for(gp_engine_device(engine), &work);
}

bool gp_prepare(struct gp_engine *engine, const struct gp_spec *spec, size_t n, bool fitting,
                struct error *err) {
    struct dev_device *device = gp_engine_device(engine);
    struct gp_workload work = gp_workload_of(spec, n);
    bool learning = fitting && gp_spec_learns(spec);
    work.differentiates = learning || (fitting && spec->gradient);
    const struct gp_solver_kind *kind = solver_for(device, &work, err);
    if (!kind || !kind->prepare(device, &work, err))
        return false;
    if (kind->learns_whole || !learning)
        return true;
    const struct gp_solver_kind *learner = gp_solver_kinds[learner_for(device, &work)],
                                *on_subsets = gp_solver_kinds[GP_SUBSET_SOLVER];
    return (learner == kind || learner->prepare(device, &work, err)) &&
           (on_subsets == kind || on_subsets->prepare(device, &work, err));
}

/* A likelihood that is not conjugate takes about this many factorisations for each one, and keeps this much
 * for each row. */
enum { SWEEPS = 8, SITE_DOUBLES = 12 };

static double sweeps(const struct gp_spec *spec) {
    return gp_likelihood_kinds[spec->likelihood]->conjugate ? 1 : SWEEPS;
}

size_t gp_cache_bytes(const struct gp_spec *spec, const struct gp_data *data, enum gp_method method,
                      size_t n) {
    struct gp_workload work = {
        .spec = spec, .n = n, .d = data->d, .width = gp_mean_terms(spec->mean, data->d) + data->p};
    size_t most = 0;
    for (size_t type = 0; type < GP_SOLVERS; type++) {
        const struct gp_solver_kind *kind = gp_solver_kinds[type];
        if (kind && (method == GP_METHOD_AUTO || method == kind->method) &&
            (spec->solver == GP_SOLVER_AUTO || spec->solver == type) &&
            (!kind->applies || kind->applies(&work, &(struct error){0})))
            most = max_size(most, kind->host_bytes(&work));
    }
    return most + (sweeps(spec) > 1 ? n * SITE_DOUBLES * sizeof(double) : 0);
}

static double fit_seconds(const struct dev_device *device, const struct gp_workload *work) {
    const struct gp_solver_kind *kind = solver_for(device, work, &(struct error){0});
    if (!kind)
        return ROUND_TRIP_SECONDS;
    double seconds = (work->spec->gradient ? GRADIENT_COST : 1) *
                     (ROUND_TRIP_SECONDS + kind->factor_seconds(device, work));
    if (!gp_spec_learns(work->spec))
        return seconds;
    return seconds +
           LEARNING_COST * (ROUND_TRIP_SECONDS +
                            gp_solver_kinds[learner_for(device, work)]->factor_seconds(device, work));
}

double gp_fit_seconds(struct gp_engine *engine, const struct gp_spec *spec, const struct gp_data *data) {
    struct gp_workload work = gp_workload_of(spec, data->n);
    return sweeps(spec) * fit_seconds(gp_engine_device(engine), &work);
}

double gp_predict_seconds(struct gp_engine *engine, struct gp_model *model, size_t points, bool variance) {
    const struct dev_device *device = gp_engine_device(engine);
    const struct gp_solver_kind *kind = gp_solver_kinds[gp_model_solver(model)];
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n);
    work.prediction_neighbors = model->prediction_neighbors;
    return ROUND_TRIP_SECONDS + kind->krige_seconds(device, &work, points, variance) +
           (gp_is_cached(engine, model) ? 0 : sweeps(&model->spec) * kind->factor_seconds(device, &work));
}

/* Extending a factor by a row costs about as much as a variance. */
double gp_append_seconds(struct gp_engine *engine, struct gp_model *model, size_t added, bool refit) {
    const struct dev_device *device = gp_engine_device(engine);
    struct gp_workload work = gp_workload_of(&model->spec, model->data.n + added), more = work;
    if (refit)
        return sweeps(&model->spec) * fit_seconds(device, &work);
    const struct gp_solver_kind *kind = solver_for(device, &work, &(struct error){0});
    if (!kind)
        return ROUND_TRIP_SECONDS;
    work.prediction_neighbors = model->prediction_neighbors;
    if (sweeps(&model->spec) > 1 ||
        !gp_solver_inherits(device, kind, &model->spec, work.n, model->appended_rows, added) ||
        kind != gp_solver_kinds[gp_model_solver(model)])
        return ROUND_TRIP_SECONDS + sweeps(&model->spec) * kind->factor_seconds(device, &work);
    more.n = added;
    return gp_predict_seconds(engine, model, added, true) + kind->factor_seconds(device, &more);
}
