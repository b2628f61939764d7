#include "gp/learn/objective.h"

#include "base/util.h"
#include "gp/inference/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool learn_objective_init(struct learn_objective *objective, struct gp_call *call, const struct gp_spec *spec,
                          const struct gp_data *data, const struct learn_space *space) {
    double seconds = spec->optimize.max_seconds;
    *objective = (struct learn_objective){
        .call = call,
        .spec = spec,
        .space = space,
        .outputs = data->p,
        .profiled = gp_spec_learns_outputs(spec, data),
        .find_jitter = space->find_jitter,
        .deadline = seconds > 0 ? clock_seconds() + seconds : INFINITY,
        .best_value = INFINITY,
        .best = new_doubles(space->count + 2 * space->value_count + 2 * data->p),
    };
    if (!objective->best)
        return fail_memory(&call->run.error);
    objective->values = objective->best + space->count;
    objective->by_value = objective->values + space->value_count;
    objective->multipliers = objective->by_value + space->value_count;
    objective->best_multipliers = objective->multipliers + data->p;
    for (size_t a = 0; a < space->count; a++)
        objective->best[a] = space->axes[a].start;
    for (size_t k = 0; k < data->p; k++)
        objective->multipliers[k] = objective->best_multipliers[k] =
            spec->output_variance ? spec->output_variance[k] : 1;
    return true;
}

void learn_objective_clear(struct learn_objective *objective) {
    free(objective->best);
    *objective = (struct learn_objective){0};
}

bool learn_objective_adapt(struct learn_objective *objective, const double *u) {
    learn_space_values(objective->space, u, objective->values);
    objective->best_value = INFINITY;
    return gp_posterior_adapt(objective->posterior, &objective->call->run, objective->values);
}

static bool may_evaluate(struct learn_objective *objective) {
    size_t limit = objective->spec->optimize.max_evaluations;
    if (objective->evaluations > 0)
        objective->exhausted = objective->evaluations == limit || clock_seconds() > objective->deadline;
    return !learn_stopped(objective);
}

static void record(struct learn_objective *objective, const double *u, double value, double likelihood) {
    struct gp_progress *progress = &objective->call->progress;
    if (objective->whole)
        progress->best_likelihood = fmax(progress->best_likelihood, likelihood);
    if (value >= objective->best_value)
        return;
    objective->best_value = value;
    memmove(objective->best, u, objective->space->count * sizeof *u);
    memcpy(objective->best_multipliers, objective->multipliers, objective->outputs * sizeof(double));
}

double learn_evaluate(struct learn_objective *objective, const double *u, double *gradient) {
    if (!may_evaluate(objective))
        return INFINITY;
    const struct learn_space *space = objective->space;
    bool map = objective->spec->optimize.objective == GP_OBJECTIVE_MAP;
    learn_space_values(space, u, objective->values);
    struct gp_evaluation evaluation = {.values = objective->values,
                                       .restricted = map,
                                       .profile_outputs = objective->profiled,
                                       .find_jitter = objective->find_jitter,
                                       .jitter = space->jitter,
                                       .output_variance = objective->multipliers,
                                       .gradient = gradient ? objective->by_value : NULL};
    bool evaluated = gp_evaluate(objective->posterior, &objective->call->run, &evaluation);
    objective->call->progress.evaluations = ++objective->evaluations;
    if (!evaluated || !evaluation.definite)
        return INFINITY;
    double check = 0;
    for (size_t a = 0; gradient && a < space->count; a++) {
        gradient[a] = -objective->by_value[space->axes[a].index];
        check += gradient[a] * gradient[a];
    }
    double value = (map ? learn_space_penalty(space, u, gradient) : 0) - evaluation.objective;
    if (!isfinite(value + check))
        return INFINITY;
    record(objective, u, value, evaluation.log_likelihood);
    return value;
}
