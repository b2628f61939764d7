/* What learning minimises, on the rows of the present stage, and the limits on evaluating it. For the
 * device's holder. */
#pragma once

#include "gp/learn/space.h"
#include "gp/posterior.h"

struct learn_objective {
    struct gp_call *call;
    const struct gp_spec *spec;
    const struct learn_space *space;
    size_t outputs;
    bool profiled;    /* the outputs' multipliers are learned */
    bool find_jitter; /* rather than reject a matrix that does not factor */
    double deadline;

    struct gp_posterior *posterior; /* of the stage */
    size_t rows;
    bool whole; /* the stage is the model's own data and method */

    size_t evaluations;
    bool exhausted; /* a limit of the user's was reached */

    /* The best point of the latest stage that has one, and its outputs' multipliers. */
    double best_value, *best, *best_multipliers;

    double *values, *by_value, *multipliers; /* scratch */
};

/* Clear the objective whether or not this succeeds. */
bool learn_objective_init(struct learn_objective *objective, struct gp_call *call, const struct gp_spec *spec,
                          const struct gp_data *data, const struct learn_space *space);
void learn_objective_clear(struct learn_objective *objective);

/* Has Vecchia choose its neighbours for the parameters at `u`. Earlier values no longer compare. */
bool learn_objective_adapt(struct learn_objective *objective, const double *u);

/* Minus the log likelihood, or posterior, at `u`, and its derivatives unless `gradient` is NULL. Infinity
 * when the matrix does not factor, and when learning has stopped. */
double learn_evaluate(struct learn_objective *objective, const double *u, double *gradient);

/* By an error, a cancellation or a limit. */
static inline bool learn_stopped(const struct learn_objective *objective) {
    return objective->exhausted || !dev_ok(&objective->call->run);
}
