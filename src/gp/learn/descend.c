#include "gp/learn/descend.h"

#include "gp/learn/minimise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool meets_rival(const struct learn_space *space, const struct minimiser *minimiser,
                        const struct learn_candidate *rival) {
    if (!rival || minimiser->value < rival->value)
        return false;
    for (size_t a = 0; a < space->count; a++) {
        const struct learn_axis *axis = &space->axes[a];
        double near = axis->role == GP_ROLE_PERIOD ? 0.1 / learn_cycles(space, a, rival->u[a]) : 0.7;
        if (fabs(minimiser->x[a] - rival->u[a]) > near)
            return false;
    }
    return true;
}

void learn_descend(struct learn_objective *objective, struct learn_candidate *candidate, double tolerance,
                   const struct learn_candidate *rival) {
    const struct learn_space *space = objective->space;
    size_t k = space->count;
    double *gradient = dev_host_doubles(&objective->call->run, k + minimiser_doubles(k));
    candidate->converged = false;
    candidate->value = INFINITY;
    if (!gradient)
        return;
    struct minimiser minimiser;
    struct minimiser_problem problem = {
        .k = k, .low = space->low, .high = space->high, .tolerance = tolerance};
    minimiser_start(&minimiser, &problem, candidate->u, candidate->inverse, gradient + k);
    bool met = false;
    for (const double *u; !met && !learn_stopped(objective) && (u = minimiser_ask(&minimiser));) {
        minimiser_tell(&minimiser, learn_evaluate(objective, u, gradient), gradient);
        met = meets_rival(space, &minimiser, rival);
    }
    memcpy(candidate->u, minimiser.x, k * sizeof(double));
    memcpy(candidate->inverse, minimiser.inverse, k * k * sizeof(double));
    candidate->value = met ? INFINITY : minimiser.value;
    candidate->converged = minimiser.converged;
    free(gradient);
}
